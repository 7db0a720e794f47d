/* Whatever a state file restores must be fit for every output. */
#include "output/state/state_file.h"
#include "output/format/document.h"
#include "output/format/metrics.h"
#include "output/format/record_json.h"
#include "output/format/record_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct verdict verdict = {.origin = {"host", "first-boot", HOUR, 0}};
	struct ledger ledger = {};
	struct document document = {&verdict.origin, &ledger, &verdict.gaps, &(struct tally){}, NULL};

	if (state_parse(&ledger, (const char *)data, size, &verdict.origin) < 0 && ledger.entries.count)
		abort();
	ledger_update(&ledger, &verdict);
	vec_foreach(entry, &ledger.entries) {
		struct record record = {RECORD_FINDING, &verdict.origin, .finding = &entry->finding};

		record_to_json_line(&arena, &record);
		record_to_text(&arena, &record, (struct text_style){});
	}
	metrics_render(&arena, &ledger, &(struct scan_figures){.wall = HOUR}, 0);
	document_to_dot(&arena, &document);
	document_to_html(&arena, &document);
	arena_free(&ledger.arena);
	return 0;
}
