/* A root cause on its way to becoming a finding. */
#pragma once

#include "analyze/graph/analysis.h"

struct finding_builder {
	root_vec roots;    /* several if they share one origin, like the children of one fork-unsafe parent */
	struct node *lead; /* of the first: its dead end, or where the telling of its cycle starts */
	node_vec
		cause; /* of the first: its shortest cycle in order, or its dead end and who waits for that */
	node_vec victims;
	bool lacks_victims; /* distant ones, which an earlier story has */
	const char *doubt;  /* what may end it from the side, or NULL */
	struct finding finding;
};

/* Adds a finding for each root that is certain, or old enough to suspect. After solve(). */
void findings_build(struct analysis *analysis);

/* The steps of that, in order. */
void chain_find_cause(struct analysis *analysis, struct finding_builder *builder);
void chain_build(struct analysis *analysis, struct finding_builder *builder);
void ends_work_out(struct analysis *analysis, struct finding_builder *builder);
/* Each gives the summary, the advice and the timeline, and returns what names the cause on any host. */
const char *lock_finding_explain(struct analysis *analysis, struct finding_builder *builder);
const char *job_finding_explain(struct analysis *analysis, struct finding_builder *builder);

/* Says which line orders the two jobs of this link. */
void job_link_explain(struct analysis *analysis, const struct node *from, const struct node *to,
                      struct link *link);
/* Adds the timer that would start this job's unit, as a victim. */
void job_add_timers(struct analysis *analysis, const struct node *job, struct finding *finding);
const char *timer_describe_wait(struct analysis *analysis, const struct unit *timer, const char *service);

/* Adds the link, and the processes and units of both its ends. */
void finding_add_link(struct arena *arena, struct finding *finding, struct link link);
void finding_involve(struct arena *arena, struct finding *finding, const struct chain_node *shown);
/* Names it and adds it to the verdict. */
void finding_conclude(struct analysis *analysis, struct finding *finding, const char *occurrence,
                      const char *cause);
