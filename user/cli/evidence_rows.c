/* Each file is analysed in a child process. Running out of memory ends a process, and a file that causes that
 * must not hide the others. */
#include "cli/evidence_rows.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "analyze/analyze.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "evidence/evidence.h"
#include "output/format/listing.h"
#include "output/sink/evidence_dir.h"

enum {
	CHILD_REFUSED = 100 /* the status of a child that has said why its file is no evidence */
};

/* On the pipe, a row is its struct and then its line. */
static void send_row(FILE *out, const char *path, enum format format, const struct verdict *verdict,
                     const struct finding *finding)
{
	cleanup(arena_free) struct arena arena = {};
	struct evidence_row row = {verdict->origin.now + verdict->origin.wall_offset, finding != NULL,
	                           finding && finding->accepted, gaps_are_blind(&verdict->gaps),
	                           .certainty = finding ? finding->certainty : CERTAINTY_RISK};

	fwrite(&row, sizeof(row), 1, out);
	fputs(listing_line(&arena, format, path, verdict, finding), out);
}

/* `watch` saves the whole scan for each finding. To list all findings of each such file would repeat them. */
static void keep_own_finding(struct verdict *verdict, const char *path)
{
	vec_foreach(finding, &verdict->findings)
		if (text_is(path_name(path), evidence_dir_file_name(&verdict->arena, finding))) {
			verdict->findings = (finding_vec){finding, 1, 1};
			return;
		}
}

static int send_rows(FILE *out, const char *path, const struct options *options,
                     const struct accept_list *accepted)
{
	cleanup(snapshot_free) struct snapshot snapshot = {};
	cleanup(verdict_free) struct verdict verdict = {};

	if (evidence_load(path, &snapshot) < 0)
		return CHILD_REFUSED;
	if (options->redact)
		evidence_redact(&snapshot);
	verdict = analyze(&snapshot).verdict;
	keep_own_finding(&verdict, path);
	vec_foreach(finding, &verdict.findings) {
		finding->accepted = accept_covers_finding(accepted, finding, clock_read(CLOCK_REALTIME));
		send_row(out, path, options->report.format, &verdict, finding);
	}
	if (!verdict.findings.count)
		send_row(out, path, options->report.format, &verdict, NULL);
	return fflush(out) == 0 && !ferror(out) ? 0 : EXIT_UNKNOWN;
}

static void receive_rows(FILE *in, void (*take_row)(void *context, struct evidence_row row), void *context)
{
	cleanup(freep) char *line = NULL;
	struct evidence_row row;
	size_t capacity = 0;

	while (fread(&row, sizeof(row), 1, in) == 1 && getline(&line, &capacity, in) > 0 &&
	       text_ends(line, "\n")) {
		row.line = line;
		take_row(context, row);
	}
}

/* Even to open a device can have an effect. */
static int refuse_special_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return log_errno(errno, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return log_error(EISDIR, "%s is a folder: list it with a `report` of its own", path);
	return S_ISREG(status.st_mode) ? 0 : log_error(EBADFD, "%s is not a regular file", path);
}

int evidence_rows_read(const char *path, const struct options *options, const struct accept_list *accepted,
                       void (*take_row)(void *context, struct evidence_row row), void *context)
{
	int ends[2], status, r = refuse_special_file(path);
	FILE *in;
	pid_t child;

	if (r < 0)
		return r;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return log_errno(errno, "cannot read %s", path);
	child = fork();
	if (child == 0) {
		close(ends[0]);
		_exit(send_rows(must(fdopen(ends[1], "w")), path, options, accepted));
	}
	r = child < 0 ? log_errno(errno, "cannot start a process to read %s", path) : 0;
	close(ends[1]);
	in = must(fdopen(ends[0], "r"));
	receive_rows(in, take_row, context);
	fclose(in);
	if (r < 0)
		return r;
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return log_errno(errno, "cannot tell whether %s was read to its end", path);
	if (WIFEXITED(status) && WEXITSTATUS(status) == CHILD_REFUSED)
		return -EBADMSG;
	return status ? log_error(EIO, "%s could not be analysed to its end", path) : 0;
}
