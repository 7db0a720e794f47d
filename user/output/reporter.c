#include "output/reporter.h"

#include "base/log.h"
#include "output/finding_reports.h"
#include "output/format/answer_text.h"
#include "output/format/document.h"
#include "output/format/metrics.h"
#include "output/format/prose.h"
#include "output/gap_reports.h"

/* The wall clock's offset is read with some jitter. A smaller change than this is not taken as
 * a step of the clock. */
#define CLOCK_STEP (250 * MSEC)
#define LOST_EVENTS_INTERVAL (10 * SECOND)

struct reporter {
	struct report_settings settings;
	struct sinks sinks;
	struct finding_reports findings;
	struct gap_reports gaps;
	struct scan_figures scan;
	struct tally tally;
	nsec_t wall_offset;
};

/* Ignores jitter in the wall clock's offset, so that one instant is printed as the same
 * time in every record. */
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
	return metrics_render(arena, &reporter->findings.ledger, &reporter->scan,
	                      reporter->tally.events_lost);
}

static void publish_metrics(struct reporter *reporter)
{
	cleanup(arena_free) struct arena arena = {};
	struct sinks *sinks = &reporter->sinks;
	const char *text;

	if (!sinks->server && !sinks->files.metrics_path)
		return;
	text = render_metrics(reporter, &arena);
	if (sinks->server)
		metrics_server_publish(sinks->server, text);
	/* Keep the previous run's file until the first scan, so that a restart does not clear its alerts. */
	if (reporter->tally.scans)
		files_save_metrics(&sinks->files, text);
}

int reporter_new(const struct report_settings *settings, struct reporter **ret)
{
	cleanup(reporter_freep) struct reporter *reporter = must(calloc(1, sizeof(*reporter)));
	cleanup(arena_free) struct arena arena = {};
	const char *problem = NULL;
	int r;

	*reporter = (struct reporter){
		*settings, .findings = {&reporter->sinks, &reporter->tally, .fail_on = settings->fail_on},
		.gaps = {&reporter->sinks, .unattended = settings->unattended},
		.tally = {settings->command, .command_status = -1}};
	if (settings->continuous && (settings->format == FORMAT_DOT || settings->format == FORMAT_HTML))
		return log_error(EINVAL,
		                 "a graph or a page shows one scan: save evidence, and use `report` on it");
	if (settings->accept_file)
		problem = accept_load(&reporter->findings.accepted, settings->accept_file, &arena);
	if (problem)
		return log_error(EINVAL, "%s", problem);
	r = sinks_open(&reporter->sinks, settings,
	               settings->metrics_listen ? render_metrics(reporter, &arena) : NULL);
	if (r < 0)
		return r;
	reporter->sinks.console.style.columns =
		terminal_columns(settings->to_stderr ? STDERR_FILENO : STDOUT_FILENO);
	*ret = take(reporter);
	return 0;
}

void reporter_free(struct reporter *reporter)
{
	if (!reporter)
		return;
	sinks_close(&reporter->sinks);
	finding_reports_free(&reporter->findings);
	arena_free(&reporter->gaps.gaps.arena);
	free(reporter);
}

void reporter_ready(struct reporter *reporter, const struct origin *origin, const string_vec *probes)
{
	struct origin steady = steady_origin(reporter, origin);

	sinks_report(&reporter->sinks, &(struct record){RECORD_READY, &steady, .probes = probes});
}

void reporter_event(struct reporter *reporter, const struct origin *origin, const struct event *event)
{
	struct origin steady = steady_origin(reporter, origin);

	sinks_report(&reporter->sinks, &(struct record){RECORD_EVENT, &steady, .event = event});
}

void reporter_events_lost(struct reporter *reporter, const struct origin *origin, uint64_t count)
{
	struct origin steady = steady_origin(reporter, origin);

	reporter->tally.events_lost += (int64_t)count;
	reporter->gaps.lost_events += (int64_t)count;
	gap_reports_flush_lost_events(&reporter->gaps, &steady, LOST_EVENTS_INTERVAL);
}

/* Answers are for the person who asked, so they never go to the journal. */
static void report_answers(struct console *console, const struct verdict *verdict,
                           const struct digest *digest, const struct origin *origin, struct told *told)
{
	cleanup(arena_free) struct arena arena = {};
	struct printer printer = {&arena, console->style, .origin = origin};

	if (console->format == FORMAT_JSON)
		vec_foreach(answer, &verdict->answers)
			console_report(console, &(struct record){RECORD_WAIT, origin, .answer = answer});
	if (console->format == FORMAT_TEXT && !console->muted) {
		print_answers(&printer, told, digest);
		console_write(console, printer_finish(&printer));
	}
}

void reporter_accept_gaps(const struct reporter *reporter, struct verdict *verdict)
{
	vec_foreach(gap, &verdict->gaps) {
		gap->accepted =
			gap->fingerprint &&
			accept_covers(&reporter->findings.accepted, gap_fingerprint(&verdict->arena, gap),
		                      verdict->origin.now + verdict->origin.wall_offset);
		gap->blind &= !gap->accepted;
	}
}

void reporter_verdict(struct reporter *reporter, const struct verdict *verdict,
                      const struct verdict_source *source)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(told_free) struct told told = {};
	struct sinks *sinks = &reporter->sinks;
	struct origin origin;
	gap_vec gaps;
	struct digest digest = digest_of(&arena, verdict);
	struct document document = {&origin, &reporter->findings.ledger, &gaps, &reporter->tally,
	                            verdict->asked ? &digest : NULL};

	if (sinks->files.state_path && !reporter->tally.scans)
		reporter->wall_offset = finding_reports_restore(&reporter->findings, &verdict->origin);
	origin = steady_origin(reporter, &verdict->origin);
	tally_scan(&reporter->tally, verdict);
	journal_tick(&sinks->journal, &origin);
	if (verdict->asked)
		report_answers(&sinks->console, verdict, &digest, &origin, &told);
	finding_reports_update(&reporter->findings, verdict, &origin, source, verdict->asked ? &told : NULL);
	gaps = gap_reports_update(&reporter->gaps, &origin, &verdict->gaps, &arena);
	gap_reports_flush_lost_events(&reporter->gaps, &origin, LOST_EVENTS_INTERVAL);
	reporter->scan = metrics_figures(&origin, &gaps, verdict->oldest_job_age);
	publish_metrics(reporter);
	if (reporter->settings.format == FORMAT_DOT)
		console_write(&sinks->console, document_to_dot(&arena, &document));
	if (reporter->settings.format == FORMAT_HTML)
		console_write(&sinks->console, document_to_html(&arena, &document));
}

void reporter_reload(struct reporter *reporter)
{
	cleanup(arena_free) struct arena arena = {};
	const char *problem;

	if (!reporter->settings.accept_file)
		return;
	problem = accept_load(&reporter->findings.accepted, reporter->settings.accept_file, &arena);
	if (problem) {
		sinks_warn(&reporter->sinks, "%s; the old list stays in force", problem);
		return;
	}
	finding_reports_accept(&reporter->findings);
	publish_metrics(reporter);
}

int reporter_finish(struct reporter *reporter, const struct origin *origin, int command_status)
{
	cleanup(arena_free) struct arena arena = {};
	struct origin steady = steady_origin(reporter, origin);
	bool file_failed = !reporter->settings.continuous && reporter->sinks.files.metrics_error;
	struct tally *tally = &reporter->tally;
	struct write_losses losses;

	gap_reports_flush_lost_events(&reporter->gaps, &steady, 0);
	/* The last scan's metrics were written after its gaps were reported, so report a
	 * failure of that write now. */
	if (reporter->sinks.files.metrics_error)
		gap_reports_update(&reporter->gaps, &steady, &(gap_vec){}, &arena);
	console_drain(&reporter->sinks.console);
	console_settle(&reporter->sinks.console, &steady);
	journal_end_interval(&reporter->sinks.journal, &steady);
	tally->command_status = command_status;
	tally->complete &= !reporter->sinks.console.lost_vital;
	if (tally->status == EXIT_CLEAN && (!tally->complete || file_failed))
		tally->status = EXIT_UNKNOWN;
	sinks_report(&reporter->sinks, &(struct record){RECORD_SUMMARY, &steady, .tally = tally});
	losses = console_drain(&reporter->sinks.console);
	if (losses.count) {
		struct gap gap = console_loss_gap(&arena, losses);

		sinks_warn(&reporter->sinks, "%s", prose_gap(&arena, &gap));
		sinks_drain_warnings(&reporter->sinks);
	}
	return tally->status == EXIT_CLEAN && losses.count ? EXIT_UNKNOWN : tally->status;
}
