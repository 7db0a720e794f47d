/* A file with all that a language's reader has read of one process. tests/tools/capture_language.c writes it.
 * After the header come the runtime's layout, the threads, and the blocks of memory in order of address. */
#pragma once

#include "runtime/language.h"

struct image_header {
	uint32_t language;
	int32_t ns_pid;
	uint64_t threads;
};

struct image_thread {
	int tid;
	int ns_tid;
	struct wait wait;
};

struct image_block {
	uint64_t address;
	uint64_t words[MEMORY_BLOCK / sizeof(uint64_t)];
};

static inline int compare_blocks(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}
