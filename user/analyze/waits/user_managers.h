/* Finds the users' managers that are in scope, and asks for each to be read. */
#pragma once

#include "analyze/graph/analysis.h"

void user_managers_seek(struct analysis *analysis);
/* Whether all of its jobs and units are to be examined, and not only those that a wait leads to. */
bool user_manager_is_in_scope(struct analysis *analysis, const struct manager *manager);
