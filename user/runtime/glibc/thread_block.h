/* glibc's control block of a thread, `struct pthread`. The ids in it are of the process's own PID namespace.
 */
#pragma once

#include "target/target.h"

/* For a reader that tries addresses which may hold nothing. Unmapped memory is then an answer, but any other
 * failure must not pass for one, so it is kept. */
struct memory_probe {
	struct target *target;
	int error;
};

int memory_probe_read(struct memory_probe *probe, uint64_t address, void *buffer, size_t size);

/* Each gives the id in a block, which is 0 or less for a thread that has exited, or -EFAULT if there is no
 * block. */
int thread_block_at(struct memory_probe *probe, uint64_t address, int *ret);
/* The block whose id is at this address. */
int thread_block_with_id_at(struct memory_probe *probe, uint64_t address, int *ret);
/* The block that holds this address, somewhere after its id. */
int thread_block_around(struct memory_probe *probe, uint64_t address, int *ret);
