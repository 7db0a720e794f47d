#include "output/format/metrics.h"

#include "base/text.h"
#include "output/format/markup.h"

enum {
	MOST_NAMED_SITES = 100
};

struct exposition {
	struct arena *arena;
	string_vec lines;
	const char *metric;
};

static void begin(struct exposition *out, const char *metric, const char *type, const char *help)
{
	out->metric = metric;
	vec_push(out->arena, &out->lines,
	         arena_printf(out->arena, "# HELP %s %s\n# TYPE %s %s\n", metric, help, metric, type));
}

static void sample(struct exposition *out, const char *labels, int64_t value)
{
	vec_push(out->arena, &out->lines,
	         arena_printf(out->arena, "%s%s %" PRId64 "\n", out->metric, labels, value));
}

static void sample_seconds(struct exposition *out, const char *labels, nsec_t value)
{
	vec_push(out->arena, &out->lines,
	         arena_printf(out->arena, "%s%s %.3f\n", out->metric, labels, (double)value / SECOND));
}

static const char *label_value(struct arena *arena, const char *text)
{
	return markup_replace(arena, text, "\\\"", (const char *const[]){"\\\\", "\\\""});
}

static void render_counts(struct exposition *out, const struct ledger *ledger)
{
	int counts[FINDING_KINDS][CERTAINTIES] = {};

	vec_foreach(entry, &ledger->entries)
		if (!entry->closed && !entry->finding.accepted)
			counts[entry->finding.kind][entry->finding.certainty]++;
	begin(out, "hangsnoop_findings", "gauge", "Open findings that are not accepted.");
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		for (int certainty = 0; certainty < CERTAINTIES; certainty++)
			sample(out,
			       arena_printf(out->arena, "{kind=\"%s\",certainty=\"%s\"}",
			                    finding_kind_names[kind], certainty_names[certainty]),
			       counts[kind][certainty]);
}

/* Findings with the same labels share one series, which gets the oldest one's time: the
 * ledger lists that first. */
static void sample_since(struct exposition *out, struct table *rendered, const char *labels,
                         const struct ledger_entry *entry, nsec_t wall_offset)
{
	if (entry->closed || table_get_string(rendered, labels))
		return;
	table_set_string(out->arena, rendered, labels, rendered);
	sample_seconds(out, labels, entry->finding.since + wall_offset);
}

static void render_ages(struct exposition *out, const struct ledger *ledger, nsec_t wall_offset)
{
	struct table rendered = {};

	begin(out, "hangsnoop_finding_since_timestamp_seconds", "gauge",
	      "When the oldest open occurrence of a cause began.");
	vec_foreach(entry, &ledger->entries) {
		const struct finding *finding = &entry->finding;
		char *labels = arena_printf(
			out->arena,
			"{fingerprint=\"%s\",kind=\"%s\",certainty=\"%s\",unit=\"%s\",ends=\"%s\",accepted="
			"\"%s\"}",
			label_value(out->arena, finding->fingerprint), finding_kind_names[finding->kind],
			certainty_names[finding->certainty], label_value(out->arena, finding->unit),
			ends_names[finding->ends], finding->accepted ? "true" : "false");

		sample_since(out, &rendered, labels, entry, wall_offset);
	}
}

static const char *site_labels(struct arena *arena, const struct ledger_entry *entry,
                               const struct alert_labels *labels)
{
	const struct finding *finding = &entry->finding;
	struct markup text = {.arena = arena};

	markup_add(&text, "{kind=\"%s\",certainty=\"%s\",severity=\"%s\",accepted=\"%s\"",
	           finding_kind_names[finding->kind], certainty_names[finding->certainty],
	           severity_names[entry->severity], finding->accepted ? "true" : "false");
	for (int label = 0; label < ALERT_LABELS; label++)
		markup_add(&text, ",%s=\"%s\"", alert_label_names[label],
		           label_value(arena, labels->values[label]));
	markup_add(&text, "}");
	return markup_finish(&text);
}

/* The same times with the labels of an alert. They are a metric of their own, since more labels on the
 * one above would break users' queries.
 *
 * Any user can make hangs under any number of names. So past a limit, findings share a series that has only
 * their kind, and still alerts. Each severity has its own limit, and so have accepted findings, so that stray
 * processes cannot push out the name of a service. */
static void render_sites(struct exposition *out, const struct ledger *ledger, nsec_t wall_offset)
{
	int named[SEVERITIES][2] = {};
	struct table rendered = {};

	begin(out, "hangsnoop_finding_site_since_timestamp_seconds", "gauge",
	      "When the oldest open occurrence at a site began, with its severity and its cause.");
	vec_foreach(entry, &ledger->entries) {
		struct alert_labels labels = ledger_labels(out->arena, entry);
		const char *text = site_labels(out->arena, entry, &labels);

		if (entry->closed || table_get_string(&rendered, text))
			continue;
		if (++named[entry->severity][entry->finding.accepted] > MOST_NAMED_SITES)
			text = site_labels(out->arena, entry, &(struct alert_labels){});
		sample_since(out, &rendered, text, entry, wall_offset);
	}
}

static void render_scan(struct exposition *out, const struct scan_figures *scan)
{
	begin(out, "hangsnoop_last_scan_timestamp_seconds", "gauge", "When the last finished scan was made.");
	sample_seconds(out, "", scan->wall);
	begin(out, "hangsnoop_coverage_gaps", "gauge", "Things that the last scan could not see in full.");
	for (int reason = 0; reason < GAP_REASONS; reason++)
		sample(out, arena_printf(out->arena, "{reason=\"%s\"}", gap_reason_names[reason]),
		       scan->gaps[reason]);
	begin(out, "hangsnoop_blind_gaps", "gauge", "Gaps in coverage in which a hang could hide.");
	sample(out, "", scan->blind_gaps);
	begin(out, "hangsnoop_oldest_job_age_seconds", "gauge", "Age of systemd's oldest job, or 0.");
	sample_seconds(out, "", scan->oldest_job_age);
}

struct scan_figures metrics_figures(const struct origin *origin, const gap_vec *gaps, nsec_t oldest_job_age)
{
	struct scan_figures scan = {origin->now + origin->wall_offset, origin->wall_offset,
	                            .oldest_job_age = oldest_job_age};

	vec_foreach(gap, gaps) {
		scan.gaps[gap->reason]++;
		scan.blind_gaps += gap->blind;
	}
	return scan;
}

const char *metrics_render(struct arena *arena, const struct ledger *ledger, const struct scan_figures *scan,
                           int64_t events_lost)
{
	struct exposition out = {.arena = arena};

	begin(&out, "hangsnoop_build_info", "gauge", "The running version.");
	sample(&out, "{version=\"" HANGSNOOP_VERSION "\"}", 1);
	begin(&out, "hangsnoop_events_lost_total", "counter",
	      "Traced events that were dropped before being read.");
	sample(&out, "", events_lost);
	/* Leave these out before the first scan, when a zero would suggest that all is well. */
	if (scan->wall) {
		render_scan(&out, scan);
		render_counts(&out, ledger);
		render_ages(&out, ledger, scan->wall_offset);
		render_sites(&out, ledger, scan->wall_offset);
	}
	return text_join(arena, &out.lines, "");
}
