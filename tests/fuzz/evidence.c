/* Whatever loads must be fit for analysis and for every output, and must give the same findings when it is
 * saved again or redacted. */
#include "evidence/evidence.h"

#include "analyze/analyze.h"
#include "base/text.h"
#include "evidence_mutator.h"
#include "output/format/answer_text.h"
#include "output/format/document.h"
#include "output/format/metrics.h"
#include "output/format/record_json.h"
#include "output/format/record_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the records of its findings. */
static const char *render(struct arena *arena, const struct verdict *verdict)
{
	struct ledger ledger = {};
	cleanup(told_free) struct told told = {};
	struct digest digest = digest_of(arena, verdict);
	struct document document = {&verdict->origin, &ledger, &verdict->gaps, &(struct tally){},
	                            verdict->asked ? &digest : NULL};
	struct scan_figures figures =
		metrics_figures(&verdict->origin, &verdict->gaps, verdict->oldest_job_age);
	string_vec lines = {};

	ledger_update(&ledger, verdict);
	vec_foreach(answer, &verdict->answers)
		record_to_json_line(arena, &(struct record){RECORD_WAIT, &verdict->origin, .answer = answer});
	print_answers(&(struct printer){arena, {.columns = 60}, .origin = &verdict->origin}, &told, &digest);
	vec_foreach(entry, &ledger.entries) {
		struct record record = {RECORD_FINDING, &verdict->origin, .finding = &entry->finding};

		vec_push(arena, &lines, record_to_json_line(arena, &record));
		record_to_text(arena, &record, (struct text_style){});
	}
	metrics_render(arena, &ledger, &figures, 0);
	document_to_dot(arena, &document);
	document_to_html(arena, &document);
	arena_free(&ledger.arena);
	return text_join(arena, &lines, "");
}

static struct snapshot saved_and_loaded(struct arena *arena, const struct snapshot *snapshot,
                                        const int_vec *pids)
{
	cleanup(freep) char *text = evidence_encode(snapshot, pids);
	struct snapshot loaded;

	if (!text || evidence_parse(arena, text, strlen(text), &loaded))
		abort();
	return loaded;
}

static const char *replay(struct arena *arena, const struct snapshot *snapshot, int_vec *ret_consulted)
{
	struct conclusion conclusion = analyze(snapshot);

	*ret_consulted = conclusion.consulted;
	arena_adopt(arena, &conclusion.verdict.arena);
	return render(arena, &conclusion.verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(snapshot_free) struct snapshot loaded = {}, whole = {}, excerpt = {};
	cleanup(arena_free) struct arena arena = {};
	const char *expected, *found;
	int_vec consulted;

	if (evidence_parse(&arena, (const char *)data, size, &loaded))
		return 0;
	replay(&arena, &loaded, &consulted);
	/* Saving drops words that no real waiter expects, so the comparison starts from a saved one. */
	whole = saved_and_loaded(&arena, &loaded, NULL);
	expected = replay(&arena, &whole, &consulted);
	excerpt = saved_and_loaded(&arena, &whole, &consulted);
	found = replay(&arena, &excerpt, &consulted);
	if (!text_is(expected, found)) {
		fprintf(stderr, "with all processes:\n%s\nwith those consulted:\n%s\n", expected, found);
		abort();
	}
	evidence_redact(&loaded);
	replay(&arena, &loaded, &consulted);
	return 0;
}
