/* What a reader has been *told*. Answers and findings describe the same hang, so the text and the page of
 * `why` keep track, and give each link, stack and piece of advice once.
 *
 * Each tell_ function notes its argument, and returns whether it was news. With a NULL `told`, all is news.
 */
#pragma once

#include "base/table.h"
#include "model/answer.h"

/* A zeroed struct is a reader who knows nothing. */
struct told {
	struct arena arena;
	struct table keys;
	struct table waiters; /* the nodes whose wait is in a link that was told */
};

bool tell_link(struct told *told, const struct link *link);
bool tell_stack(struct told *told, const struct chain_node *node);
bool tell_cause(struct told *told, const struct answer *answer);
bool tell_text(struct told *told, const char *text);
/* Either text may be NULL or empty; if both are, there is no news. */
bool tell_unblock(struct told *told, const char *command, const char *effect);
/* Tells the answer's cause, and its whole chain if that was news. */
bool tell_answer(struct told *told, const struct answer *answer);
/* The links of a finding's chain that are news. If a part of the cause has been told, the rest is no chain
 * any more, and is returned as victims. */
link_vec tell_chain(struct told *told, struct arena *arena, const link_vec *chain);
/* Whether the answer is about one thread, whose wait a chain has shown, or at which one has ended. It notes
 * nothing, and `told` must not be NULL. */
bool told_covers(struct told *told, const struct answer *answer);

static inline void told_free(struct told *told)
{
	arena_free(&told->arena);
	*told = (struct told){};
}
