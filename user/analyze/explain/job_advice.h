/* The summary, the way out and the fix of a finding about jobs. */
#pragma once

#include "analyze/explain/finding_builder.h"

void job_stall_advise(struct analysis *analysis, struct finding_builder *builder);
void job_cycle_advise(struct analysis *analysis, struct finding_builder *builder);
