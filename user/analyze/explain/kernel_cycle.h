/* Words a deadlock that passes through a wait inside the kernel, where a signal may be no way out. */
#pragma once

#include "analyze/explain/finding_builder.h"

bool is_kernel_cycle(const struct finding_builder *builder);
/* As a finding class's explain(). */
const char *kernel_cycle_explain(struct analysis *analysis, struct finding_builder *builder);
