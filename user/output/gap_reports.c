#include "output/gap_reports.h"

#include "base/text.h"
#include "output/format/prose.h"

/* systemd does not answer while it reloads or re-executes itself, as it does in an upgrade of packages. */
#define LONGEST_RELOAD (30 * SECOND)

static bool is_silence_of_systemd(const struct gap *gap)
{
	return gap->reason == GAP_SYSTEMD && text_after(gap->subject, "systemd");
}

/* Only the record is put off. The metrics count such a gap at once. */
static gap_vec without_reloads(struct gap_reports *reports, const gap_vec *gaps, nsec_t now,
                               struct arena *arena)
{
	gap_vec others = {};

	vec_foreach(gap, gaps)
		if (!is_silence_of_systemd(gap))
			vec_push(arena, &others, *gap);
	reports->systemd_silent_since = others.count < gaps->count ? reports->systemd_silent_since ?: now : 0;
	return now - reports->systemd_silent_since < LONGEST_RELOAD ? others : *gaps;
}

gap_vec gap_reports_update(struct gap_reports *reports, const struct origin *origin,
                           const gap_vec *of_verdict, struct arena *arena)
{
	gap_vec gaps = {}, due, news;
	struct write_losses losses = console_settle(&reports->sinks->console, origin);
	struct gap console_gap = {};

	vec_foreach(gap, of_verdict)
		vec_push(arena, &gaps, *gap);
	files_add_gaps(&reports->sinks->files, arena, &gaps);
	if (losses.count)
		console_gap = *vec_push(arena, &gaps, console_loss_gap(arena, losses));
	due = reports->unattended ? without_reloads(reports, &gaps, origin->now, arena) : gaps;
	news = gap_ledger_update(&reports->gaps, &due, origin->now, arena);
	vec_foreach(gap, &news) {
		struct record record = {RECORD_COVERAGE, origin, .gap = gap};

		/* The console reports its own losses, once its reader has caught up. */
		if (!text_is(gap->subject, console_gap.subject))
			console_report(&reports->sinks->console, &record);
		journal_report(&reports->sinks->journal, &record, false);
		if (gap->reason == GAP_OUTPUT_LOST && !reports->sinks->console.muted)
			sinks_warn(reports->sinks, "%s", prose_gap(arena, gap));
	}
	return gaps;
}

void gap_reports_flush_lost_events(struct gap_reports *reports, const struct origin *origin, nsec_t interval)
{
	struct gap gap = {GAP_EVENTS_LOST, "probes",
	                  "events were lost, so a timeline may lack some; a lasting hang is still found",
	                  .count = reports->lost_events};

	if (!gap.count ||
	    (reports->lost_events_reported_at && origin->now - reports->lost_events_reported_at < interval))
		return;
	sinks_report(reports->sinks, &(struct record){RECORD_COVERAGE, origin, .gap = &gap});
	reports->lost_events = 0;
	reports->lost_events_reported_at = origin->now;
}
