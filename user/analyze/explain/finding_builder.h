/* Turns the roots of the solved graph into findings. */
#pragma once

#include "analyze/graph/analysis.h"

/* Which victims the findings so far have listed. */
struct listed_victims {
	const struct finding_builder **first_under; /* by node index */
	size_t repeats;                             /* how often one was listed under a further finding */
};

/* One finding while it is being put together. */
struct finding_builder {
	root_vec roots;    /* several if they share one origin, like the children of one fork-unsafe parent */
	struct node *lead; /* of the first root: its dead end, or the node that its cycle is told from */
	/* Of the first root: its shortest cycle in order, or its dead end and then those who wait for that.
	 */
	node_vec core;
	node_vec victims;
	struct listed_victims *listed;
	bool lacks_victims; /* distant ones, which an earlier finding lists */
	const char *doubt;  /* what may end it from outside its cycle, or NULL */
	struct finding finding;
};

/* Adds a finding for each root that is certain, or old enough to suspect. After solve(). */
void findings_build(struct analysis *analysis);

/* The steps of that which all kinds share, in order. */
void finding_find_core(struct analysis *analysis, struct finding_builder *builder);
void finding_build_chain(struct analysis *analysis, struct finding_builder *builder);
void finding_work_out_end(struct analysis *analysis, struct finding_builder *builder);

/* These two also serve findings that do not come from the graph. */

/* Adds the link, and the processes and units of both its ends. */
void finding_add_link(struct arena *arena, struct finding *finding, struct link link);
/* Gives it an id, from what tells this occurrence from others, and a fingerprint, from what names the cause
 * on any host. Then adds it to the verdict. */
void finding_conclude(struct analysis *analysis, struct finding *finding, const char *occurrence,
                      const char *cause);
