/* glibc's control block of a thread, `struct pthread`, in its x86-64 layout. For guarded work only. Each
 * takes a thread of the process to read through, and gives ids of that process's own PID namespace. */
#pragma once

#include "base/base.h"

enum {
	THREAD_BLOCK_TID = 0x2d0
};

/* The id in the block at this address: 0 or less for a thread that has exited. -EFAULT if it is no block. */
int thread_block_peek(int tid, uint64_t address, int *ret);
/* The same for the block that holds this address, somewhere after its id. */
int thread_block_peek_around(int tid, uint64_t address, int *ret);
/* The id in that thread's own block, or 0. */
int thread_block_own_id(int tid);
