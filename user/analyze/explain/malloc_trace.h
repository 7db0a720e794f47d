/* What the probes on libc saw: the story behind a leak, and the near misses. */
#pragma once

#include "analyze/explain/finding_builder.h"

/* Gives a leak its timeline, and the time at which it really began. */
void malloc_trace_explain_leak(struct analysis *analysis, struct finding_builder *builder);
/* Adds `malloc-init-race` and `fork-unlock-unpaired`. After the leaks, which a race is a part of. */
void malloc_trace_find_risks(struct analysis *analysis);
const char *malloc_race_fix(struct arena *arena, const char *program, const char *libc_version);
