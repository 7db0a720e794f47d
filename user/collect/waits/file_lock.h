/* Waits for a lock on a file: flock(), or fcntl() for a range of it. */
#pragma once

#include <fcntl.h>

#include "model/descriptor.h"

/* Fills in what fcntl() was asked for. The lock must start out as one of the whole range. */
void file_lock_set_range(struct file_lock *lock, const struct flock *range, uint64_t position);
