/* Which of a file's locks are in a waiter's way. */
#pragma once

#include "analyze/waits/holders.h"

/* A holding_filter, for a node that has the waiter's process and its awaited descriptor. */
bool file_lock_conflicts(const struct node *node, const struct holding *holding);
