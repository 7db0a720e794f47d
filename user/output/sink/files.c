#include "output/sink/files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/guard.h"
#include "base/log.h"
#include "output/state/state_file.h"

/* Making evidence is expensive, and a full disk stays full for a while. */
#define EVIDENCE_RETRY_DELAY (30 * SECOND)

static int check_folder(const char *path, const char *purpose)
{
	cleanup(closep) int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS) < 0)
		return log_errno(errno, "cannot keep %s in %s", purpose, path);
	return 0;
}

static int make_folder(const char *path, const char *purpose)
{
	/* A full disk does not stop `watch` from starting: each failed write reports it later. */
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return errno == ENOSPC ? 0
		                       : log_errno(errno, "cannot make the folder %s for %s", path, purpose);
	return check_folder(path, purpose);
}

int files_open(struct files *files, const struct report_settings *settings)
{
	struct arena *arena = &files->arena;
	const char *metrics_dir =
		settings->metrics_file ? dirname(arena_strdup(arena, settings->metrics_file)) : NULL;
	int r = 0;

	files->evidence.path = arena_strdup(arena, settings->evidence_dir);
	files->metrics_path = arena_strdup(arena, settings->metrics_file);
	if (settings->state_dir && settings->continuous) {
		files->state_path = arena_printf(arena, "%s/open-findings.json", settings->state_dir);
		r = make_folder(settings->state_dir, "open findings");
	}
	if (r == 0 && files->evidence.path)
		r = make_folder(files->evidence.path, "evidence");
	if (r == 0 && metrics_dir)
		r = check_folder(metrics_dir, "the metrics file");
	files->state_writer = file_writer_for(GUARD_STATE_FILE, settings->state_dir, settings->continuous);
	files->evidence.writer =
		file_writer_for(GUARD_EVIDENCE_FOLDER, settings->evidence_dir, settings->continuous);
	files->metrics_writer = file_writer_for(GUARD_METRICS_FILE, metrics_dir, settings->continuous);
	return r;
}

void files_close(struct files *files)
{
	arena_free(&files->evidence.arena);
	arena_free(&files->arena);
}

void files_note_verdict(struct files *files, const struct verdict *verdict)
{
	file_writer_note_verdict(&files->state_writer, verdict);
	file_writer_note_verdict(&files->evidence.writer, verdict);
	file_writer_note_verdict(&files->metrics_writer, verdict);
}

/* No fsync is needed: after a power cut the file is from an earlier boot, and is ignored anyway. */
static int write_state(const string_vec *texts)
{
	return file_replace(texts->items[0], texts->items[1], strlen(texts->items[1]), 0600, false);
}

static int write_metrics(const string_vec *texts)
{
	return file_replace(texts->items[0], texts->items[1], strlen(texts->items[1]), 0644, false);
}

void files_save_state(struct files *files, struct ledger *ledger, const struct origin *origin)
{
	cleanup(freep) char *text = NULL;

	if (!files->state_path || !ledger->changed)
		return;
	text = state_encode(ledger, origin);
	files->state_error =
		text ? file_writer_call(&files->state_writer, write_state, files->state_path, text) : -EFBIG;
	ledger->changed = files->state_error < 0 && files->state_error != -EFBIG;
}

void files_save_evidence(struct files *files, struct ledger *ledger, const struct verdict_source *source,
                         const struct origin *origin)
{
	bool has_new_finding = false;

	if (!files->evidence.path || !source || !source->evidence)
		return;
	vec_foreach(entry, &ledger->entries)
		has_new_finding |= entry->present && entry->owed_to_console && entry->owed_to_evidence;
	if (files->evidence_error && files->evidence_error != -ETIMEDOUT &&
	    origin->now < files->evidence_retry && !has_new_finding)
		return;
	files->evidence_error = evidence_dir_update(&files->evidence, ledger, source, origin);
	files->evidence_retry = origin->now + EVIDENCE_RETRY_DELAY;
}

void files_save_metrics(struct files *files, const char *text)
{
	if (files->metrics_path)
		files->metrics_error =
			file_writer_call(&files->metrics_writer, write_metrics, files->metrics_path, text);
}

static void add_gap(struct arena *arena, gap_vec *gaps, const char *path, const char *loss, int error)
{
	const char *cause = error == -ETIMEDOUT ? "its filesystem is frozen or does not answer"
	                    : error == -EDQUOT
	                            ? "open findings fill the folder's cap, or a disk quota is used up"
	                            : file_problem(error);

	if (error)
		gap_add(arena, gaps,
		        (struct gap){GAP_OUTPUT_LOST, path,
		                     .detail = arena_printf(arena, "%s: %s", loss, cause)});
}

void files_add_gaps(const struct files *files, struct arena *arena, gap_vec *gaps)
{
	add_gap(arena, gaps, files->state_path, "open findings will not outlive a restart",
	        files->state_error);
	add_gap(arena, gaps, files->evidence.path, "evidence is not being saved", files->evidence_error);
	add_gap(arena, gaps, files->metrics_path, "metrics are not being written", files->metrics_error);
}
