#include "output/sink/evidence_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define PREFIX "hangsnoop-"
#define SUFFIX ".json"

enum {
	ID_DIGITS = 16,
	/* Each file costs an fsync, so in a flood of findings the rest wait for later scans. */
	MOST_FILES_OF_A_SCAN = 16,
	MOST_KEPT = 4
};

struct kept_evidence {
	const char *name;
	const char *text;
};

struct saved_file {
	const char *name;
	nsec_t modified;
	int64_t size;
};

const char *evidence_dir_file_name(struct arena *arena, const struct finding *finding)
{
	return arena_printf(arena, PREFIX "%s" SUFFIX, finding->id);
}

/* If the name starts with "hangsnoop-ID.json", returns what follows that; else NULL. */
static const char *after_our_name(const char *name)
{
	const char *id = text_after(name, PREFIX);

	return id && strspn(id, "0123456789abcdef") == ID_DIGITS ? text_after(id + ID_DIGITS, SUFFIX) : NULL;
}

bool evidence_dir_is_unfinished(const char *name)
{
	const char *random = text_after(after_our_name(text_after(name, ".")), ".");

	return random && strlen(random) == strlen("XXXXXX");
}

static bool is_ours(const char *name)
{
	return text_is(after_our_name(name), "") || evidence_dir_is_unfinished(name);
}

static int by_age(const void *left, const void *right)
{
	const struct saved_file *a = left, *b = right;

	return (a->modified > b->modified) - (a->modified < b->modified);
}

static int make_room(const char *directory, const struct table *open_names, const char *name, int64_t size)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(closedirp) DIR *folder = opendir(directory);
	VEC(struct saved_file) removable = {};
	int64_t files = 1, bytes = size, kept_files = 1, kept_bytes = size;
	struct stat status;

	if (!folder)
		return -errno;
	for (const struct dirent *item; (item = readdir(folder));) {
		if (!is_ours(item->d_name) || text_is(item->d_name, name) ||
		    fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		files++;
		bytes += status.st_size;
		if (table_get_string(open_names, item->d_name)) {
			kept_files++;
			kept_bytes += status.st_size;
			continue;
		}
		vec_push(&arena, &removable,
		         (struct saved_file){arena_strdup(&arena, item->d_name),
		                             status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec,
		                             status.st_size});
	}
	if (kept_files > EVIDENCE_MOST_FILES || kept_bytes > EVIDENCE_MOST_BYTES)
		return -EDQUOT;
	vec_sort(&removable, by_age);
	vec_foreach(file, &removable) {
		if (files <= EVIDENCE_MOST_FILES && bytes <= EVIDENCE_MOST_BYTES)
			break;
		if (unlinkat(dirfd(folder), file->name, 0) < 0 && errno != ENOENT)
			return -errno;
		files--;
		bytes -= file->size;
	}
	return 0;
}

/* Takes the folder, the file's name, its content, and then the names of the open findings' files. */
static int write_file(const string_vec *texts)
{
	cleanup(arena_free) struct arena arena = {};
	const char *directory = texts->items[0], *name = texts->items[1], *text = texts->items[2];
	struct table open_names = {};

	for (size_t i = 3; i < texts->count; i++)
		table_set_string(&arena, &open_names, texts->items[i], &open_names);
	mkdir(directory, 0700);
	return make_room(directory, &open_names, name, (int64_t)strlen(text))
	               ?: file_replace(arena_printf(&arena, "%s/%s", directory, name), text, strlen(text),
	                               0600, true);
}

static int save(const struct evidence_dir *directory, const struct ledger *ledger, const char *name,
                const char *text)
{
	cleanup(arena_free) struct arena arena = {};
	string_vec texts = {};

	vec_push(&arena, &texts, directory->path);
	vec_push(&arena, &texts, name);
	vec_push(&arena, &texts, text);
	vec_foreach(entry, &ledger->entries)
		if (!entry->closed)
			vec_push(&arena, &texts, evidence_dir_file_name(&arena, &entry->finding));
	return file_writer_run(&directory->writer, write_file, &texts);
}

static int save_kept(struct evidence_dir *directory, const struct ledger *ledger)
{
	int error = 0;

	while (directory->kept.count && error != -ETIMEDOUT) {
		const struct kept_evidence *last = &directory->kept.items[directory->kept.count - 1];

		error = save(directory, ledger, last->name, last->text);
		directory->kept.count -= error != -ETIMEDOUT;
	}
	if (!directory->kept.count) {
		arena_free(&directory->arena);
		memset(&directory->kept, 0, sizeof(directory->kept));
	}
	return error;
}

static int exists(const string_vec *texts)
{
	return access(*texts->items, F_OK) == 0;
}

static int save_entry(struct evidence_dir *directory, const struct ledger *ledger, struct ledger_entry *entry,
                      const struct verdict_source *source, const struct origin *origin)
{
	cleanup(arena_free) struct arena arena = {};
	const char *name = evidence_dir_file_name(&arena, &entry->finding);
	cleanup(freep) char *text = NULL;
	/* Keep an earlier run's file: that run saw the cause happen, so its evidence is better. */
	int r = entry->restored ? file_writer_call(&directory->writer, exists,
	                                           arena_printf(&arena, "%s/%s", directory->path, name))
	                        : 0;

	if (r == 0 && directory->kept.count == MOST_KEPT)
		r = -ETIMEDOUT;
	entry->owed_to_evidence = r <= 0;
	if (r)
		return MIN(r, 0);
	text = source->evidence(source->context, &entry->finding, origin);
	r = text ? save(directory, ledger, name, text) : -EFBIG;
	if (r == -ETIMEDOUT)
		vec_push(&directory->arena, &directory->kept,
		         (struct kept_evidence){arena_strdup(&directory->arena, name),
		                                arena_strdup(&directory->arena, text)});
	entry->owed_to_evidence = r < 0 && r != -ETIMEDOUT;
	return r;
}

int evidence_dir_update(struct evidence_dir *directory, struct ledger *ledger,
                        const struct verdict_source *source, const struct origin *origin)
{
	int attempts = 0, error = save_kept(directory, ledger);

	vec_foreach(entry, &ledger->entries)
		if (entry->present && entry->owed_to_evidence && ++attempts <= MOST_FILES_OF_A_SCAN)
			error = save_entry(directory, ledger, entry, source, origin) ?: error;
	return error;
}
