/* The fix for a `lock-cycle`, chosen by what the cycle is made of. */
#pragma once

#include "analyze/explain/finding_builder.h"

const char *cycle_advice(struct analysis *analysis, const struct finding_builder *builder);
