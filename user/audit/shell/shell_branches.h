/* Follows several branches of a script from one starting state, and merges the states that they end in. */
#pragma once

#include "audit/shell/shell.h"

struct branches {
	struct fork fork;
	int count;
	enum status status;
	enum flow flow;
	bool was_ready;
	bool any_ready;
	size_t printed;
};

struct branches branches_begin(const struct shell *shell);
/* Call after each branch, with its status. */
void branches_close(struct shell *shell, struct branches *branches, enum status status);
enum status branches_join(struct shell *shell, struct branches *branches);

static inline enum status status_negate(enum status status)
{
	return status == STATUS_UNKNOWN ? status : status == STATUS_TRUE ? STATUS_FALSE : STATUS_TRUE;
}
