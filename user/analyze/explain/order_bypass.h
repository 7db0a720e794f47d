/* The way out of a job cycle that ends nothing: a waiting job is told to ignore its order, so that the call
 * which waits for it succeeds. Killing the caller would fail its script, as a package's that is then left
 * half-configured. */
#pragma once

#include "analyze/explain/finding_builder.h"

/* Where that works, it replaces the finding's `unblock`, which is then mentioned as the second choice.
 * `wanted` is the job or the unit that the caller waits for. */
void order_bypass_offer(struct analysis *analysis, struct finding_builder *builder, const struct node *caller,
                        const struct node *wanted);
