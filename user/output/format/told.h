/* What a reader has been *told*. Answers and findings describe the same hang, so the text and the page of
 * `why` keep track, and give each link, stack and piece of advice once.
 *
 * Each tell_ function notes its argument, and returns whether it was news. With a NULL `told`, all is news.
 */
#pragma once

#include "base/table.h"
#include "model/chain.h"

/* A zeroed struct is a reader who knows nothing. */
struct told {
	struct arena arena;
	struct table keys;
};

bool tell_link(struct told *told, const struct link *link);
bool tell_stack(struct told *told, const struct chain_node *node);
/* That a chain ends at this node. */
bool tell_cause(struct told *told, const struct chain_node *node);
bool tell_text(struct told *told, const char *text);
/* Tells the links of the chain that are victims, or those that are not, and returns the new ones. */
link_vec tell_links(struct told *told, struct arena *arena, const link_vec *chain, bool victims);

static inline void told_free(struct told *told)
{
	arena_free(&told->arena);
	*told = (struct told){};
}
