/* A small cache of a target's most recently read pages. Each read of a live process costs a switch to the
 * guard's worker thread, and readers follow pointers a word at a time. */
#pragma once

#include "base/arena.h"

enum {
	CACHE_PAGE = 4096, /* no architecture has smaller pages, so one is mapped whole or not at all */
	CACHED_PAGES = 16,
	MOST_SPANS = 64,
	STACK_TOP = 2048 /* bytes, which is all the frames of most waiting threads */
};

/* A range of a target's memory, and where it is to be copied. */
struct memory_span {
	uint64_t address;
	void *buffer;
	size_t size;
};

struct cached_page {
	uint64_t address;
	uint8_t *bytes; /* NULL until the slot is first used */
	bool is_filled;
};

/* A zeroed struct is an empty cache. It is direct-mapped, so adjacent pages never evict each other. */
struct page_cache {
	struct cached_page slots[CACHED_PAGES];
	unsigned misses;
	struct memory_span *tops; /* of many stacks, read in one request; NULL until first used */
	size_t top_count;
};
