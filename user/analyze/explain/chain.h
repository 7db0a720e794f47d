/* Collects the links of a chain from edges of the solved graph. It knows nothing of findings. */
#pragma once

#include "analyze/graph/analysis.h"

enum {
	MOST_LINKS = 300
};

enum link_flag {
	LINK_VICTIM = 1 << 0,
	LINK_GUESSED = 1 << 1, /* mark the link as guessed, even if the waiter's own wait is certain */
	LINK_GROUPED = 1 << 2  /* if it resembles an earlier grouped link, only increase that link's count */
};

/* Set `analysis`, and leave the rest zero. */
struct chain_builder {
	struct analysis *analysis;
	link_vec links;
	int_vec pids;       /* of all links, including those left out; may contain duplicates */
	string_vec units;   /* likewise */
	size_t last_number; /* of the link that the last one was added as or counted under, plus 1; else 0 */
	size_t left_out;    /* how many links were dropped because of the limit on links */

	struct table added_edges;     /* pairs of nodes */
	struct table alike;           /* from a hash of a link's two ends to the link's index, plus 1 */
	struct table shown_processes; /* the pids that appear as a process, and not only as a thread */
};

/* Does nothing for an edge that has been added before. */
void chain_add_edge(struct chain_builder *chain, const struct node *from, const struct edge *edge,
                    unsigned flags);
/* For an edge that leads to a process: adds one link that goes straight on to this thread of it. */
void chain_add_edge_to_thread(struct chain_builder *chain, const struct node *from, const struct edge *edge,
                              const struct node *thread, unsigned flags);
void chain_add_link(struct chain_builder *chain, struct link link, bool grouped);
/* Counts one more thread under a link that is there, without describing it. */
void chain_add_alike(struct chain_builder *chain, size_t number, int pid);
/* Appends the link even if the limit on links has been reached. */
void chain_append(struct chain_builder *chain, struct link link);

struct chain_walk {
	enum chain_end end;
	const struct node *last; /* of any type; in a cycle, the node that was reached twice */
	enum move_reason reason; /* with CHAIN_ENDS_AT_MOVER, why the last node can move */
};

/* Adds one path from any node, stuck or not, to where its waits end. Call after solve(). */
struct chain_walk chain_follow(struct chain_builder *chain, const struct node *start);
