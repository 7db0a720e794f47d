#include "output/format/listing.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/format/digest.h"
#include "output/format/markup.h"
#include "output/format/prose.h"
#include "output/format/record_json.h"
#include "schema/json.h"

enum {
	LONGEST_TEXT = 1000 /* of what a file supplies, since a listing is held in memory to be sorted */
};

static const char *summary_of(struct arena *arena, const struct verdict *verdict,
                              const struct finding *finding)
{
	if (finding)
		return finding->summary;
	if (verdict->asked)
		return digest_of(arena, verdict).headline;
	return gaps_are_blind(&verdict->gaps)
	               ? "no finding in what could be seen, but a hang could hide in the rest"
	               : "no finding";
}

static void put_text(struct arena *arena, json_t *object, const char *key, const char *text)
{
	json_put(object, key,
	         text ? json_string_nocheck(markup_clip(arena, text, LONGEST_TEXT)) : json_null());
}

static const char *json_line(struct arena *arena, const json_t *object)
{
	cleanup(freep) char *text = must(json_dumps(object, JSON_COMPACT));

	return arena_printf(arena, "%s\n", text);
}

static const char *as_record(struct arena *arena, const char *path, const struct verdict *verdict,
                             const struct finding *finding)
{
	const struct origin *origin = &verdict->origin;
	cleanup(json_decrefp) json_t *object = record_json_begin("evidence", origin);

	put_text(arena, object, "host", origin->host);
	put_text(arena, object, "boot_id", origin->boot_id);
	json_put(object, "file", json_string_nocheck(text_printable(arena, path)));
	json_put(object, "complete", json_boolean(!gaps_are_blind(&verdict->gaps)));
	put_text(arena, object, "kind", finding ? finding_kind_names[finding->kind] : NULL);
	put_text(arena, object, "summary", summary_of(arena, verdict, finding));
	if (finding) {
		put_text(arena, object, "id", finding->id);
		put_text(arena, object, "fingerprint", finding->fingerprint);
		put_text(arena, object, "site", finding->site);
		put_text(arena, object, "certainty", certainty_names[finding->certainty]);
		put_text(arena, object, "severity", severity_names[finding_severity(finding)]);
		json_put(object, "accepted", json_boolean(finding->accepted));
		put_text(arena, object, "unit", finding->unit);
		put_text(arena, object, "since",
		         wall_time_format(arena, (finding->since ?: origin->now) + origin->wall_offset));
	}
	return json_line(arena, object);
}

const char *listing_line(struct arena *arena, enum format format, const char *path,
                         const struct verdict *verdict, const struct finding *finding)
{
	const char *time = wall_time_format(arena, verdict->origin.now + verdict->origin.wall_offset);
	const char *severity = finding ? severity_names[finding_severity(finding)] : "-";

	if (format == FORMAT_JSON)
		return as_record(arena, path, verdict, finding);
	return arena_printf(arena, "%.*sZ  %-20s  %-9s  %-8s  %s  %s\n", (int)strcspn(time, "."), time,
	                    finding ? finding_kind_names[finding->kind] : "-",
	                    finding ? certainty_names[finding->certainty] : "-",
	                    finding && finding->accepted ? "accepted" : severity,
	                    text_printable(arena, path_name(path)),
	                    markup_clip(arena, summary_of(arena, verdict, finding), LONGEST_TEXT));
}

static const char *counted(struct arena *arena, int64_t count, const char *noun)
{
	return arena_printf(arena, "%s %s%s", prose_number(arena, count), noun, count == 1 ? "" : "s");
}

static const char *summary_text(struct arena *arena, const char *folder, const struct listing_totals *totals)
{
	const struct tally *tally = &totals->tally;
	struct markup out = {.arena = arena};

	if (!tally->scans && tally->complete)
		return arena_printf(arena, "%s is empty: no evidence has been saved there.\n", folder);
	markup_add(&out, "%s in %s.", counted(arena, tally_total(tally), "finding"),
	           counted(arena, tally->scans, "evidence file"));
	if (totals->unreadable)
		markup_add(&out, " INCOMPLETE: %s could not be read.",
		           counted(arena, totals->unreadable, "file"));
	else if (!tally->complete)
		markup_add(&out, " INCOMPLETE: more could hide in what was not seen.");
	markup_add(&out, "%s\n", tally->scans ? " `hangsnoop report FILE` shows one in full." : "");
	return markup_finish(&out);
}

const char *listing_summary(struct arena *arena, enum format format, const char *folder,
                            const struct listing_totals *totals)
{
	struct origin origin = {.now = clock_now(), .wall_offset = clock_wall_offset()};
	cleanup(json_decrefp) json_t *object = NULL;

	if (format != FORMAT_JSON)
		return summary_text(arena, text_printable(arena, folder), totals);
	object = record_to_json(&(struct record){RECORD_SUMMARY, &origin, .tally = &totals->tally});
	json_put(object, "unreadable", json_integer(totals->unreadable));
	return json_line(arena, object);
}
