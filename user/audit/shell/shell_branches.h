/* Follows several branches of a script from one starting state, and merges the states that they end in. */
#pragma once

#include "audit/shell/shell.h"

struct branches {
	struct fork fork;
	int count;
	enum status status;
	bool was_ready;
	bool any_ready;
	size_t printed;
};

/* A *landing* is the place that one kind of jump leads to, such as the end of a loop. It collects the state
 * of each path that arrives there. */
struct landing {
	struct branches arrivals;
	enum jump jump;
	int depth;
	struct landing *outer;
};

struct branches branches_begin(const struct shell *shell);
/* Call after each branch, with its status. */
void branches_close(struct shell *shell, struct branches *branches, enum status status);
enum status branches_join(struct shell *shell, struct branches *branches);
/* Makes all that was printed since the branches began unknown. */
void branches_blur_output(struct shell *shell, const struct branches *branches);
/* Follows both the path that runs the node and the one that skips it. */
enum status shell_run_perhaps(struct shell *shell, const struct shell_node *node, enum status if_skipped);

void landing_open(struct shell *shell, struct landing *landing, enum jump jump);
/* Notes that control can go there from here. The present path goes on too, unless the caller sets `jumped`.
 */
void landing_arrive(struct shell *shell, struct landing *landing, enum status status);
/* Joins the arrivals with the path that gets there without a jump, whose status is given. */
enum status landing_close(struct shell *shell, struct landing *landing, enum status status);

static inline enum status status_negate(enum status status)
{
	return status == STATUS_UNKNOWN ? status : status == STATUS_TRUE ? STATUS_FALSE : STATUS_TRUE;
}
