#include "output/gap_reports.h"

#include "base/text.h"
#include "output/format/prose.h"

gap_vec gap_reports_update(struct gap_reports *reports, const struct origin *origin,
                           const gap_vec *of_verdict, struct arena *arena)
{
	gap_vec gaps = {}, news;
	struct write_losses losses = console_settle(&reports->sinks->console, origin);
	struct gap console_gap = {};

	vec_foreach(gap, of_verdict)
		vec_push(arena, &gaps, *gap);
	files_add_gaps(&reports->sinks->files, arena, &gaps);
	if (losses.count)
		console_gap = *vec_push(arena, &gaps, console_loss_gap(arena, losses));
	news = gap_ledger_update(&reports->gaps, &gaps, origin->now, arena);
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
