#include "collect/observe/guessed_lock.h"

#include "base/file.h"
#include "base/guard.h"
#include "target/live/descriptor_peek.h"
#include "target/live/proc_text.h"

enum {
	LARGEST_LOCK_LIST = 4 << 20,
	MOST_FILES = 256
};

struct file_listing {
	int tid;
	VEC(struct descriptor) files;
};

/* Indexes /proc/locks by inode. Its lines are like fdinfo's: "1: POSIX  ADVISORY  WRITE 700 08:01:4242 0
 * EOF". Its devices are not always those that stat() gives, so they are not compared. */
static void read_write_locks(struct observation *observation)
{
	struct arena *arena = &observation->arena;
	struct file_lock lock;
	char *text;

	observation->has_read_locks = true;
	if (file_read(arena, "/proc/locks", LARGEST_LOCK_LIST, &text, NULL) < 0)
		return;
	for (const char *line; (line = strsep(&text, "\n"));)
		if (proc_parse_lock(line, &lock) && lock.exclusive && strrchr(line, ':'))
			table_set_number(arena, &observation->write_locks,
			                 strtoull(strrchr(line, ':') + 1, NULL, 10),
			                 arena_copy(arena, &lock, sizeof(lock)));
}

static bool holds_write_lock(const char *info)
{
	struct file_lock lock;

	for (const char *line = info; (line = proc_field(line, "lock:"));)
		if (proc_parse_lock(line, &lock) && lock.exclusive)
			return true;
	return false;
}

static int list_unlocked_files(struct arena *arena, void *arguments)
{
	struct file_listing *listing = arguments;
	cleanup(closedirp) DIR *folder = opendir(arena_printf(arena, "/proc/%d/fd", listing->tid));

	for (int i = 0, fd; folder && i < MOST_FILES && folder_next_number(folder, &fd) > 0; i++) {
		cleanup(arena_free) struct arena scratch = {};
		struct descriptor file = {.fd = fd};
		const char *info;

		if (descriptor_peek_info(&scratch, listing->tid, fd, &info) == 0 && !holds_write_lock(info) &&
		    descriptor_peek(arena, listing->tid, info, &file) == 0 && file.kind == DESCRIPTOR_FILE)
			vec_push(arena, &listing->files, file);
	}
	return 0;
}

/* A child often just inherits the descriptor of a file that its parent has locked. */
static const struct descriptor *find_locked_file(struct observation *observation,
                                                 struct process_reader *reader)
{
	struct file_listing listing = {.tid = reader->target.tid};
	const struct process *process = reader->process;

	if (!observation->has_read_locks)
		read_write_locks(observation);
	if (!observation->write_locks.count ||
	    guard_run(process->pid, list_unlocked_files, &listing, sizeof(listing), &observation->arena) < 0)
		return NULL;
	vec_foreach(file, &listing.files) {
		const struct file_lock *held = table_get_number(&observation->write_locks, file->inode);

		if (!held || held->taker == process->pid ||
		    (process->forked && held->taker == process->parent))
			continue;
		file->lock = *held;
		file->lock.exclusive = false;
		file->lock.taker = 0;
		return file;
	}
	return NULL;
}

void guessed_lock_add(struct observation *observation, struct process_reader *reader,
                      struct activity *activity)
{
	struct arena *arena = &reader->process->image_arena;
	struct repeated_call call = {NO_WAIT, .count = activity->sleeps, .error = EAGAIN, .is_guessed = true};
	struct descriptor *file;

	/* A select() with no descriptor is a WAIT_SIGNAL. */
	if (!activity->sleeps || !wait_will_time_out(&activity->rest) ||
	    (activity->rest.kind != WAIT_SLEEP && activity->rest.kind != WAIT_SIGNAL))
		return;
	if (observation->searched != reader->process)
		observation->locked_file = find_locked_file(observation, reader);
	observation->searched = reader->process;
	if (!observation->locked_file)
		return;
	file = &vec_push(arena, &call.awaited, (struct awaited){.descriptor = *observation->locked_file})
	                ->descriptor;
	file->path = arena_strdup(arena, file->path);
	call.name = file->lock.whole_file ? "flock" : "fcntl";
	call.wait.kind = file->lock.whole_file ? WAIT_FLOCK : WAIT_RECORD_LOCK;
	vec_push(arena, &activity->calls, call);
}
