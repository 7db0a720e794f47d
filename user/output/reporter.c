#include "output/reporter.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "output/format/document.h"
#include "output/format/metrics.h"
#include "output/format/prose.h"
#include "output/sink/console.h"
#include "output/sink/files.h"
#include "output/sink/journal.h"
#include "output/sink/metrics_server.h"
#include "output/state/accept.h"
#include "output/state/gap_ledger.h"
#include "output/state/state_file.h"

/* The offset of the wall clock is read with some jitter. Less of a change than this is not a step. */
#define CLOCK_STEP (250 * MSEC)
#define PATIENCE_WITH_STDERR (500 * MSEC)
#define LOST_EVENTS_INTERVAL (10 * SECOND)

struct reporter {
	struct report_settings settings;
	struct console console;
	struct async_writer *complaints; /* stderr, which may be the same stalled pipe as stdout */
	struct journal journal;
	struct files files;
	struct metrics_server *server;
	struct accept_list accepted;
	struct ledger ledger;
	struct gap_ledger gaps;
	struct scan_figures scan;
	struct tally tally;
	nsec_t wall_offset;
	int64_t untold_lost_events;
	nsec_t lost_events_told_at;
};

static void printf_like(2) complain(struct reporter *reporter, const char *format, ...)
{
	cleanup(arena_free) struct arena arena = {};
	const char *line;
	va_list arguments;

	va_start(arguments, format);
	line = arena_printf(&arena, "hangsnoop: %s\n",
	                    text_printable(&arena, arena_vprintf(&arena, format, arguments)));
	va_end(arguments);
	async_writer_send(reporter->complaints, line, strlen(line), (struct write_losses){});
}

static void tell(struct reporter *reporter, const struct record *record)
{
	console_tell(&reporter->console, record);
	journal_tell(&reporter->journal, record, false);
}

/* So that one instant is printed as the same time in every record. */
static struct origin steady_origin(struct reporter *reporter, const struct origin *origin)
{
	struct origin steady = *origin;

	if (llabs(origin->wall_offset - reporter->wall_offset) > CLOCK_STEP)
		reporter->wall_offset = origin->wall_offset;
	steady.wall_offset = reporter->wall_offset;
	return steady;
}

static const char *render_metrics(struct reporter *reporter, struct arena *arena)
{
	return metrics_render(arena, &reporter->ledger, &reporter->scan, reporter->tally.events_lost);
}

static void publish_metrics(struct reporter *reporter)
{
	cleanup(arena_free) struct arena arena = {};
	const char *text;

	if (!reporter->server && !reporter->files.metrics_path)
		return;
	text = render_metrics(reporter, &arena);
	if (reporter->server)
		metrics_server_publish(reporter->server, text);
	/* Until the first scan the last run's file stays, so that a restart does not end its alerts. */
	if (reporter->tally.scans)
		files_save_metrics(&reporter->files, text);
}

int reporter_new(const struct report_settings *settings, struct reporter **ret)
{
	cleanup(reporter_freep) struct reporter *reporter = must(calloc(1, sizeof(*reporter)));
	cleanup(arena_free) struct arena arena = {};
	const char *problem;
	int r;

	reporter->settings = *settings;
	reporter->tally = (struct tally){settings->command, .command_status = -1};
	reporter->complaints = async_writer_for_fd(STDERR_FILENO);
	console_open(&reporter->console, settings);
	if (settings->continuous && (settings->format == FORMAT_DOT || settings->format == FORMAT_HTML))
		return log_error(EINVAL,
		                 "a graph or a page shows one scan: save evidence, and use `report` on it");
	problem = settings->accept_file ? accept_load(&reporter->accepted, settings->accept_file, &arena)
	                                : NULL;
	if (problem)
		return log_error(EINVAL, "%s", problem);
	r = files_open(&reporter->files, settings);
	if (r == 0 && settings->metrics_listen)
		r = metrics_server_start(settings->metrics_listen, render_metrics(reporter, &arena),
		                         &reporter->server);
	if (r < 0)
		return r;
	if (settings->journal) {
		journal_open(&reporter->journal);
		reporter->console.muted = journal_owns_fd(STDOUT_FILENO);
	}
	*ret = take(reporter);
	return 0;
}

void reporter_free(struct reporter *reporter)
{
	if (!reporter)
		return;
	metrics_server_stop(reporter->server);
	console_close(&reporter->console);
	journal_close(&reporter->journal);
	async_writer_drain(reporter->complaints, PATIENCE_WITH_STDERR);
	async_writer_free(reporter->complaints);
	arena_free(&reporter->files.arena);
	arena_free(&reporter->accepted.arena);
	arena_free(&reporter->ledger.arena);
	arena_free(&reporter->gaps.arena);
	free(reporter);
}

void reporter_ready(struct reporter *reporter, const struct origin *origin, const string_vec *probes)
{
	struct origin steady = steady_origin(reporter, origin);

	tell(reporter, &(struct record){RECORD_READY, &steady, .probes = probes});
}

void reporter_event(struct reporter *reporter, const struct origin *origin, const struct event *event)
{
	struct origin steady = steady_origin(reporter, origin);

	tell(reporter, &(struct record){RECORD_EVENT, &steady, .event = event});
}

static void tell_lost_events(struct reporter *reporter, const struct origin *origin, nsec_t interval)
{
	struct gap gap = {GAP_EVENTS_LOST, "probes",
	                  "events were lost, so a timeline may lack some; a lasting hang is still found",
	                  .count = reporter->untold_lost_events};

	if (!gap.count ||
	    (reporter->lost_events_told_at && origin->now - reporter->lost_events_told_at < interval))
		return;
	tell(reporter, &(struct record){RECORD_COVERAGE, origin, .gap = &gap});
	reporter->untold_lost_events = 0;
	reporter->lost_events_told_at = origin->now;
}

void reporter_events_lost(struct reporter *reporter, const struct origin *origin, uint64_t count)
{
	struct origin steady = steady_origin(reporter, origin);

	reporter->tally.events_lost += (int64_t)count;
	reporter->untold_lost_events += (int64_t)count;
	tell_lost_events(reporter, &steady, LOST_EVENTS_INTERVAL);
}

static void restore_state(struct reporter *reporter, const struct origin *origin)
{
	const char *path = reporter->files.state_path;
	struct origin saved = *origin;
	int r = state_load(&reporter->ledger, path, &saved);

	reporter->wall_offset = saved.wall_offset;
	reporter->ledger.changed = true;
	if (r == -EBADMSG)
		complain(reporter, "%s is corrupt or of a newer version, and was set aside as %s.corrupt",
		         path, path);
	else if (r < 0)
		complain(reporter, "cannot read %s, so open findings will be told again: %s", path,
		         strerror(-r));
}

static void apply_accept_list(struct reporter *reporter)
{
	nsec_t wall = clock_read(CLOCK_REALTIME);

	vec_foreach(entry, &reporter->ledger.entries)
		entry->finding.accepted =
			accept_covers(&reporter->accepted, entry->finding.fingerprint, wall);
}

static void resolve_missing(struct reporter *reporter, const struct origin *origin,
                            const struct verdict_source *source)
{
	vec_foreach(entry, &reporter->ledger.entries) {
		struct record record = {RECORD_RESOLVED, origin, .finding = &entry->finding};

		if (entry->present || !source || !source->explain_absence ||
		    !source->explain_absence(source->context, &entry->finding, &record.resolution))
			continue;
		entry->closed = reporter->ledger.changed = true;
		reporter->tally.resolved++;
		/* It came and went while the rate limit held it back. */
		reporter->journal.suppressed += entry->owed_to_journal && !entry->paged;
		tell(reporter, &record);
	}
}

/* A finding that the rate limit holds back stays owed. One whose acceptance has ended pages then. */
static void journal_finding(struct reporter *reporter, struct ledger_entry *entry,
                            const struct record *record)
{
	bool page = !entry->finding.accepted && entry->paged <= (int)entry->finding.certainty;

	if (!(page || entry->owed_to_journal) || !journal_has_room(&reporter->journal, RECORD_FINDING))
		return;
	journal_tell(&reporter->journal, record, page);
	if (page)
		entry->paged = 1 + (int)entry->finding.certainty;
	entry->owed_to_journal = false;
	reporter->ledger.changed = true;
}

static void tell_findings(struct reporter *reporter, const struct origin *origin)
{
	bool again = console_wants_findings(&reporter->console);

	vec_foreach(entry, &reporter->ledger.entries) {
		struct record record = {RECORD_FINDING, origin, .finding = &entry->finding};

		entry->owed_to_console |= again;
		if (!entry->present)
			continue;
		tally_finding(&reporter->tally, entry, reporter->settings.fail_on);
		if (entry->owed_to_console)
			console_tell(&reporter->console, &record);
		entry->owed_to_console = false;
		journal_finding(reporter, entry, &record);
	}
}

/* Returns the verdict's gaps together with our own. */
static gap_vec tell_gaps(struct reporter *reporter, const struct origin *origin, const gap_vec *of_verdict,
                         struct arena *arena)
{
	gap_vec gaps = {}, news;
	struct write_losses losses = console_settle(&reporter->console, origin);
	struct gap console_gap = {};

	vec_foreach(gap, of_verdict)
		vec_push(arena, &gaps, *gap);
	files_add_gaps(&reporter->files, arena, &gaps);
	if (losses.count)
		console_gap = *vec_push(arena, &gaps, console_loss_gap(arena, losses));
	news = gap_ledger_update(&reporter->gaps, &gaps, origin->now, arena);
	vec_foreach(gap, &news) {
		struct record record = {RECORD_COVERAGE, origin, .gap = gap};

		/* The console tells of its own losses, when it can. */
		if (!text_is(gap->subject, console_gap.subject))
			console_tell(&reporter->console, &record);
		journal_tell(&reporter->journal, &record, false);
		if (gap->reason == GAP_OUTPUT_LOST && !reporter->console.muted)
			complain(reporter, "%s", prose_gap(arena, gap));
	}
	return gaps;
}

void reporter_verdict(struct reporter *reporter, const struct verdict *verdict,
                      const struct verdict_source *source)
{
	cleanup(arena_free) struct arena arena = {};
	struct origin origin;
	gap_vec gaps;
	struct document document = {&origin, &reporter->ledger, &gaps, &reporter->tally};

	if (reporter->files.state_path && !reporter->tally.scans)
		restore_state(reporter, &verdict->origin);
	origin = steady_origin(reporter, &verdict->origin);
	tally_scan(&reporter->tally, verdict);
	journal_tick(&reporter->journal, &origin);
	ledger_update(&reporter->ledger, verdict);
	apply_accept_list(reporter);
	resolve_missing(reporter, &origin, source);
	/* First, so that whoever reads of a finding finds its file. */
	files_save_evidence(&reporter->files, &reporter->ledger, source, &origin);
	tell_findings(reporter, &origin);
	files_save_state(&reporter->files, &reporter->ledger, &origin);
	gaps = tell_gaps(reporter, &origin, &verdict->gaps, &arena);
	tell_lost_events(reporter, &origin, LOST_EVENTS_INTERVAL);
	reporter->scan = metrics_figures(&origin, &gaps, verdict->oldest_job_age);
	publish_metrics(reporter);
	if (reporter->settings.format == FORMAT_DOT)
		console_write(&reporter->console, document_to_dot(&arena, &document));
	if (reporter->settings.format == FORMAT_HTML)
		console_write(&reporter->console, document_to_html(&arena, &document));
}

void reporter_reload(struct reporter *reporter)
{
	cleanup(arena_free) struct arena arena = {};
	const char *problem;

	if (!reporter->settings.accept_file)
		return;
	problem = accept_load(&reporter->accepted, reporter->settings.accept_file, &arena);
	if (problem) {
		complain(reporter, "%s; the old list stays in force", problem);
		return;
	}
	apply_accept_list(reporter);
	publish_metrics(reporter);
}

int reporter_finish(struct reporter *reporter, const struct origin *origin, int command_status)
{
	cleanup(arena_free) struct arena arena = {};
	struct origin steady = steady_origin(reporter, origin);
	bool file_failed = !reporter->settings.continuous && reporter->files.metrics_error;
	struct tally *tally = &reporter->tally;
	struct write_losses losses;

	tell_lost_events(reporter, &steady, 0);
	/* The last scan's metrics were written after its gaps were told. */
	if (reporter->files.metrics_error)
		tell_gaps(reporter, &steady, &(gap_vec){}, &arena);
	console_drain(&reporter->console);
	console_settle(&reporter->console, &steady);
	journal_end_interval(&reporter->journal, &steady);
	tally->command_status = command_status;
	tally->complete &= !reporter->console.lost_vital;
	if (tally->status == EXIT_CLEAN && (!tally->complete || file_failed))
		tally->status = EXIT_UNKNOWN;
	tell(reporter, &(struct record){RECORD_SUMMARY, &steady, .tally = tally});
	losses = console_drain(&reporter->console);
	if (losses.count) {
		struct gap gap = console_loss_gap(&arena, losses);

		complain(reporter, "%s", prose_gap(&arena, &gap));
		async_writer_drain(reporter->complaints, PATIENCE_WITH_STDERR);
	}
	return tally->status == EXIT_CLEAN && losses.count ? EXIT_UNKNOWN : tally->status;
}
