#include "output/finding_reports.h"

#include "base/clock.h"
#include "output/state/state_file.h"

void finding_reports_free(struct finding_reports *reports)
{
	arena_free(&reports->accepted.arena);
	arena_free(&reports->ledger.arena);
}

nsec_t finding_reports_restore(struct finding_reports *reports, const struct origin *origin)
{
	const char *path = reports->sinks->files.state_path;
	struct origin saved = *origin;
	int r = state_load(&reports->ledger, path, &saved);

	reports->ledger.changed = true;
	if (r == -EBADMSG)
		sinks_warn(reports->sinks,
		           "%s is corrupt or of a newer version, and was set aside as %s.corrupt", path,
		           path);
	else if (r < 0)
		sinks_warn(reports->sinks, "cannot read %s, so open findings will be told again: %s", path,
		           strerror(-r));
	return saved.wall_offset;
}

void finding_reports_accept(struct finding_reports *reports)
{
	nsec_t wall = clock_read(CLOCK_REALTIME);

	vec_foreach(entry, &reports->ledger.entries)
		entry->finding.accepted = accept_covers_finding(&reports->accepted, &entry->finding, wall);
}

static void resolve_missing(struct finding_reports *reports, const struct origin *origin,
                            const struct verdict_source *source)
{
	vec_foreach(entry, &reports->ledger.entries) {
		struct record record = record_of_entry(RECORD_RESOLVED, origin, entry);

		if (entry->present || !source || !source->explain_absence ||
		    !source->explain_absence(source->context, &entry->finding, &record.resolution))
			continue;
		entry->closed = reports->ledger.changed = true;
		reports->tally->resolved++;
		/* If the journal's rate limit held the finding back for its whole life,
		 * count it as suppressed. */
		reports->sinks->journal.suppressed += entry->owed_to_journal && !entry->paged;
		sinks_report(reports->sinks, &record);
	}
}

/* Sends a finding to the journal if that is due. One that the rate limit holds back stays pending. To *page*
 * is to send it at an alert's priority: that happens once for each higher certainty or severity, and for an
 * accepted finding only when its acceptance ends. */
static void journal_finding(struct finding_reports *reports, struct ledger_entry *entry,
                            const struct record *record)
{
	bool page = !entry->finding.accepted && entry->paged <= (int)entry->finding.certainty;

	if (!(page || entry->owed_to_journal) || !journal_has_room(&reports->sinks->journal, RECORD_FINDING))
		return;
	journal_report(&reports->sinks->journal, record, page);
	if (page)
		entry->paged = 1 + (int)entry->finding.certainty;
	entry->owed_to_journal = false;
	reports->ledger.changed = true;
}

static void report_findings(struct finding_reports *reports, const struct origin *origin, struct told *told)
{
	bool again = console_wants_findings(&reports->sinks->console);

	vec_foreach(entry, &reports->ledger.entries) {
		struct record record = record_of_entry(RECORD_FINDING, origin, entry);

		record.told = told;
		entry->owed_to_console |= again;
		if (!entry->present)
			continue;
		tally_finding(reports->tally, entry, reports->fail_on);
		if (entry->owed_to_console)
			console_report(&reports->sinks->console, &record);
		entry->owed_to_console = false;
		journal_finding(reports, entry, &record);
	}
}

void finding_reports_update(struct finding_reports *reports, const struct verdict *verdict,
                            const struct origin *origin, const struct verdict_source *source,
                            struct told *told)
{
	files_note_verdict(&reports->sinks->files, verdict);
	ledger_update(&reports->ledger, verdict);
	finding_reports_accept(reports);
	resolve_missing(reports, origin, source);
	/* Save the evidence first, so that its file exists by the time anyone reads the finding. */
	files_save_evidence(&reports->sinks->files, &reports->ledger, source, origin);
	report_findings(reports, origin, told);
	files_save_state(&reports->sinks->files, &reports->ledger, origin);
}
