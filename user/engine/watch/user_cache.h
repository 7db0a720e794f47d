/* Keeps the answers of users' managers from one scan to the next. These are not traced, but nothing in one
 * changes unless its process runs. */
#pragma once

#include "model/snapshot.h"

/* Drops the stale answers. Call it after a scan's first look. */
void user_cache_refresh(struct snapshot *snapshot);
/* Forgets the answers of each that has jobs, and returns whether there was one. */
bool user_cache_forget_jobs(struct snapshot *snapshot);
