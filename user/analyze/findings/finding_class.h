/* A *finding class* holds what analysis does differently for each kind of finding. model/finding_kinds.h
 * names the class of each kind. */
#pragma once

#include "analyze/explain/finding_builder.h"

struct finding_class {
	/* Sets the summary, the advice and the timeline. Returns the text for the fingerprint, which names
	 * the cause in the same way on any host. NULL for a kind that does not come from the wait graph, and
	 * so is built by its own code. */
	const char *(*explain)(struct analysis *analysis, struct finding_builder *builder);
	/* Returns whether an open finding is over. It has been missing from the verdicts for `absent_for`,
	 * though its processes still exist and can be examined. */
	bool (*has_recovered)(const struct snapshot *snapshot, const struct finding *finding,
	                      nsec_t absent_for);
};

#define AS_DECLARATION(id, name, label, about, timing, class) extern const struct finding_class class;
FINDING_KIND_TABLE(AS_DECLARATION)
#undef AS_DECLARATION

extern const struct finding_class *const finding_classes[FINDING_KINDS];

/* Two implementations of has_recovered(). The first checks the chain: a hang is over once a waiter has left
 * its wait, or the finding has been missing for longer than --min-age. */
bool hang_has_recovered(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for);
/* The second needs only that the finding has been missing for a second. */
bool fault_has_cleared(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for);
