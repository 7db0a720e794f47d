/* Turns a trail into what is printed: nodes, links, and when it will end. */
#pragma once

#include "analyze/explain/chain.h"
#include "analyze/why/trail.h"

/* The only thread of a process is shown as the process, with the thread's stack. */
struct chain_node trail_describe(struct analysis *analysis, const struct spot *spot);
/* "pid 7 (curl)", or "thread 8 (worker) of pid 7 (server)". */
const char *trail_name(struct arena *arena, const struct process *process, const struct thread *thread);
/* Adds the hops of this trail alone, with `flags` from `enum link_flag`. */
void trail_add_hops(struct chain_builder *chain, const struct trail *trail, unsigned flags);
/* Adds the whole way to its end, but stops soon after `most` links. */
void trail_add_all(struct chain_builder *chain, const struct trail *trail, size_t most);
/* Sets *ret_at if a timeout ends it. */
enum ends trail_ends(struct analysis *analysis, const struct trail *trail, nsec_t *ret_at);
