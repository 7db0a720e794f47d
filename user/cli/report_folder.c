#include "cli/report_folder.h"

#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/evidence_rows.h"
#include "output/format/listing.h"
#include "output/sink/evidence_dir.h"

struct listing {
	struct arena *arena;
	const struct options *options;
	struct listing_totals totals;
	VEC(struct evidence_row) rows;
};

static int oldest_first(const void *left, const void *right)
{
	const struct evidence_row *a = left, *b = right;

	return (a->saved > b->saved) - (a->saved < b->saved) ?: strcmp(a->line, b->line);
}

static void take_row(void *context, struct evidence_row row)
{
	struct listing *listing = context;
	struct ledger_entry entry = {.finding = {.certainty = row.certainty, .accepted = row.accepted}};

	listing->totals.tally.complete &= !row.blind;
	if (row.is_finding)
		tally_finding(&listing->totals.tally, &entry, listing->options->report.fail_on);
	row.line = arena_strdup(listing->arena, row.line);
	vec_push(listing->arena, &listing->rows, row);
}

static void read_file(struct listing *listing, const struct accept_list *accepted, const char *name)
{
	cleanup(arena_free) struct arena arena = {};
	const char *folder = listing->options->report_file;
	const char *path = arena_printf(&arena, "%s%s%s", folder, text_ends(folder, "/") ? "" : "/", name);

	if (evidence_rows_read(path, listing->options, accepted, take_row, listing) == 0) {
		listing->totals.tally.scans++;
		return;
	}
	listing->totals.unreadable++;
	listing->totals.tally.complete = false;
}

static int read_folder(struct listing *listing, DIR *folder, const struct accept_list *accepted)
{
	for (;;) {
		const struct dirent *item;

		errno = 0;
		item = readdir(folder);
		if (!item)
			return errno ? log_errno(errno, "cannot list all of %s",
			                         listing->options->report_file)
			             : 0;
		if (!text_in(item->d_name, ".", "..") && !evidence_dir_is_unfinished(item->d_name))
			read_file(listing, accepted, item->d_name);
	}
}

/* EPIPE is no loss: a reader such as `head` has taken all that it wants. */
static int print_listing(struct listing *listing)
{
	const struct options *options = listing->options;

	vec_sort(&listing->rows, oldest_first);
	vec_foreach(row, &listing->rows)
		fputs(row->line, stdout);
	fputs(listing_summary(listing->arena, options->report.format, options->report_file, &listing->totals),
	      stdout);
	if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		return log_errno(errno, "cannot write the listing");
	return 0;
}

static const char *option_for_one_file(const struct options *options)
{
	if (options->report.format == FORMAT_DOT || options->report.format == FORMAT_HTML)
		return options->report.format == FORMAT_DOT ? "--format dot" : "--format html";
	if (options->evidence_file || options->report.metrics_file)
		return options->evidence_file ? "--evidence" : "--metrics-file";
	if (options->why || options->has_min_age)
		return options->why ? "--why" : "--min-age";
	return NULL;
}

static int open_folder(const struct options *options, struct accept_list *accepted, DIR **ret)
{
	cleanup(arena_free) struct arena arena = {};
	const char *refused = option_for_one_file(options), *problem = NULL;

	if (refused)
		return log_error(EINVAL, "%s needs one evidence file, and %s is a folder", refused,
		                 options->report_file);
	if (options->report.accept_file)
		problem = accept_load(accepted, options->report.accept_file, &arena);
	if (problem)
		return log_error(EINVAL, "%s", problem);
	*ret = opendir(options->report_file);
	return *ret ? 0 : log_errno(errno, "cannot list %s", options->report_file);
}

int report_folder(const struct options *options)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(closedirp) DIR *folder = NULL;
	struct accept_list accepted = {};
	struct listing listing = {
		&arena, options, {.tally = {"report", .complete = true, .command_status = -1}}, {}};
	struct tally *tally = &listing.totals.tally;
	int r = open_folder(options, &accepted, &folder);

	/* If we inherit it as ignored, the children's exit statuses are lost. */
	signal(SIGCHLD, SIG_DFL);
	if (folder && read_folder(&listing, folder, &accepted) < 0)
		tally->complete = false;
	arena_free(&accepted.arena);
	if (r < 0)
		return EXIT_UNKNOWN;
	if (tally->status == EXIT_CLEAN && !tally->complete)
		tally->status = EXIT_UNKNOWN;
	return print_listing(&listing) < 0 && tally->status == EXIT_CLEAN ? EXIT_UNKNOWN : tally->status;
}
