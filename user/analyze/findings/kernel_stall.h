/* `kernel-stall`: waits inside the kernel that make no progress, with one cause. */
#pragma once

#include "analyze/why/trail.h"

/* As stall_explain(). `waiters` is how many threads the cause holds up in all. */
const char *kernel_stall_explain(struct inquiry *inquiry, const struct stall *stall, size_t waiters,
                                 struct finding *finding);
