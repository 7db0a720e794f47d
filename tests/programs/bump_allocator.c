/* Stands in for jemalloc on a glibc too old for it: linked into a program, it
 * keeps ptmalloc uninitialised. */
#include "program.h"

enum {
	HEAP_SIZE = 1 << 20,
	ALIGNMENT = 16
};

static char heap[HEAP_SIZE] __attribute__((aligned(ALIGNMENT)));
static size_t used;

void *calloc(size_t count, size_t size)
{
	size_t rounded = (count * size / ALIGNMENT + 1) * ALIGNMENT;
	size_t start = __sync_fetch_and_add(&used, rounded);

	must(start + rounded <= HEAP_SIZE);
	return heap + start;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}

void free(void *block)
{
	(void)block;
}
