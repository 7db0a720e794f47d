/* Turns the roots of the solved graph (analyze/graph/graph.h) into findings. A finding's *core* is the nodes
 * that make up its cause, and its *lead* is the node that the report starts from. */
#pragma once

#include "analyze/explain/chain.h"
#include "analyze/graph/analysis.h"

/* Which victims the findings so far have listed. */
struct listed_victims {
	const struct finding_builder **first_under; /* by node index */
	size_t repeats; /* how often a victim was listed under another finding as well */
};

/* One finding while it is being put together. */
struct finding_builder {
	root_vec roots;    /* several if they share one origin, like the children of one fork-unsafe parent */
	struct node *lead; /* the first root's dead end, or the node at which its cycle is shown to start */
	/* The first root's shortest cycle in order, or its dead end followed by the nodes
	 * that wait for it. */
	node_vec core;
	node_vec victims;
	struct listed_victims *listed;
	bool is_young;      /* it is only suspected, and not yet --min-age old */
	bool lacks_victims; /* distant victims were left out, since an earlier finding lists them */
	const char *doubt;  /* what may end it from outside its cycle, or NULL */
	struct finding finding;
};

/* Adds a finding for each root that is certain, or old enough to suspect. Call after solve(). */
void findings_build(struct analysis *analysis);

/* The steps of findings_build() that all kinds of finding share, in order. */
void finding_find_core(struct analysis *analysis, struct finding_builder *builder);
void finding_build_chain(struct analysis *analysis, struct finding_builder *builder);
void finding_work_out_end(struct analysis *analysis, struct finding_builder *builder);

/* The next functions also serve findings that do not come from the graph. */

/* Adds the link, and the processes and units of both its ends. */
void finding_add_link(struct arena *arena, struct finding *finding, struct link link);
/* Gives the finding the chain's links, processes and units, and a note if links were left out. */
void finding_take_chain(struct finding *finding, const struct chain_builder *chain);
/* Sets the finding's id from `occurrence` and its fingerprint from `cause`, as finding_identify() does, and
 * adds the finding to the verdict. */
void finding_conclude(struct analysis *analysis, struct finding *finding, const char *occurrence,
                      const char *cause);
