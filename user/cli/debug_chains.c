#include "cli/debug_chains.h"

#include "analyze/analyze.h"
#include "base/log.h"

static const char *ending(const struct thread_chain *chain)
{
	switch (chain->end) {
	case CHAIN_ENDS_IN_CYCLE:
		return "closes a cycle";
	case CHAIN_ENDS_AT_DEAD_END:
		return "is a dead end";
	case CHAIN_IS_CUT_SHORT:
		return "is as far as the chain was followed";
	case CHAIN_ENDS_AT_MOVER:
		break;
	}
	return move_reason_phrases[chain->reason];
}

void debug_chains(const struct snapshot *snapshot)
{
	cleanup(arena_free) struct arena arena = {};
	thread_chain_vec chains = log_debugging() ? analyze_chains(snapshot, &arena) : (thread_chain_vec){};

	vec_foreach(chain, &chains) {
		vec_foreach(link, &chain->links)
			log_debug("from thread %d: %s %s", chain->tid, link->from.name, link->why);
		log_debug("from thread %d: %s %s", chain->tid, chain->last.name, ending(chain));
	}
}
