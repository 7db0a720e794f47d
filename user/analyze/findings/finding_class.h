/* What analysis does differently for each kind of finding. model/finding_kinds.h names one class for each. */
#pragma once

#include "analyze/explain/finding_builder.h"

struct finding_class {
	/* Gives the summary, the advice and the timeline. Returns what names the cause on any host, for the
	 * fingerprint. NULL for a kind that does not come from the wait graph, and so is built by its own
	 * code. */
	const char *(*explain)(struct analysis *analysis, struct finding_builder *builder);
	/* An open finding has been missing from the verdicts for this long, though its processes are there
	 * and can be seen. Returns whether it is over. */
	bool (*has_recovered)(const struct snapshot *snapshot, const struct finding *finding,
	                      nsec_t absent_for);
};

#define AS_DECLARATION(id, name, label, about, timing, class) extern const struct finding_class class;
FINDING_KIND_TABLE(AS_DECLARATION)
#undef AS_DECLARATION

extern const struct finding_class *const finding_classes[FINDING_KINDS];

/* Two ways to tell that a finding has recovered. By its chain: once a waiter has left its wait. */
bool hang_has_recovered(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for);
/* As soon as it has been missing for a moment. */
bool fault_has_cleared(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for);
