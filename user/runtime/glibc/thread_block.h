/* Reads a *thread block*, glibc's `struct pthread`. The thread ids in it are those of the process's
 * own PID namespace. */
#pragma once

#include "target/target.h"

/* For reading addresses that may not be valid. Unmapped memory just means "not there". Any other failure must
 * not be mistaken for that, so it is recorded in `error`. */
struct tentative_reader {
	struct target *target;
	int error;
};

int tentative_read(struct tentative_reader *reader, uint64_t address, void *buffer, size_t size);

/* Each sets *ret to the thread id in a block, which is 0 or less if the thread has exited. Each returns
 * -EFAULT if there is no such block. */
int thread_block_at(struct tentative_reader *reader, uint64_t address, int *ret);
/* The block whose id is at this address. */
int thread_block_with_id_at(struct tentative_reader *reader, uint64_t address, int *ret);
/* The block that holds this address, somewhere after its id. */
int thread_block_around(struct tentative_reader *reader, uint64_t address, int *ret);
