#include "target/target.h"

static struct cached_page *slot_for(struct target *target, uint64_t page)
{
	return &target->pages.slots[page / CACHE_PAGE % CACHED_PAGES];
}

static bool is_cached(struct target *target, uint64_t page)
{
	return slot_for(target, page)->is_filled && slot_for(target, page)->address == page;
}

/* Reads `count` pages into the cache. Only the first has to be readable. */
static int fetch(struct target *target, uint64_t first, size_t count)
{
	struct memory_span spans[2];
	ssize_t got;

	for (size_t i = 0; i < count; i++) {
		uint64_t page = first + i * CACHE_PAGE;
		struct cached_page *slot = slot_for(target, page);

		*slot = (struct cached_page){page,
		                             .bytes = slot->bytes ?: arena_alloc(&target->arena, CACHE_PAGE)};
		spans[i] = (struct memory_span){page, slot->bytes, CACHE_PAGE};
	}
	target->pages.misses++;
	got = target->backend->read_memory(target, spans, count);
	for (ssize_t i = 0; i < got / CACHE_PAGE; i++)
		slot_for(target, spans[i].address)->is_filled = true;
	return got < 0 ? (int)got : got < CACHE_PAGE ? -EFAULT : 0;
}

static const struct memory_span *top_with(const struct target *target, uint64_t address, size_t size)
{
	for (const struct memory_span *top = target->pages.tops;
	     top && top < target->pages.tops + target->pages.top_count; top++)
		if (address - top->address < top->size && size <= top->size - (address - top->address))
			return top;
	return NULL;
}

bool target_has_stack_top(const struct target *target, uint64_t stack_pointer)
{
	return top_with(target, stack_pointer, 1);
}

void target_fetch_stack_tops(struct target *target, const uint64_t *stack_pointers, size_t count)
{
	struct page_cache *cache = &target->pages;
	size_t wanted = 0;
	ssize_t got;

	cache->tops = cache->tops ?: arena_array(&target->arena, struct memory_span, MOST_SPANS);
	for (size_t i = 0; i < MIN(count, MOST_SPANS); i++) {
		const struct mapping *stack = mapping_find(&target->mappings, stack_pointers[i]);
		struct memory_span *top = &cache->tops[wanted];

		if (!stack)
			continue;
		*top = (struct memory_span){stack_pointers[i],
		                            top->buffer ?: arena_alloc(&target->arena, STACK_TOP),
		                            MIN(STACK_TOP, stack->end - stack_pointers[i])};
		wanted++;
	}
	got = wanted ? target->backend->read_memory(target, cache->tops, wanted) : 0;
	for (cache->top_count = 0;
	     cache->top_count < wanted && got >= (ssize_t)cache->tops[cache->top_count].size;)
		got -= (ssize_t)cache->tops[cache->top_count++].size;
}

static int read_cached(struct target *target, uint64_t address, uint8_t *buffer, size_t size, bool ahead)
{
	/* A long read would only push the useful pages out. */
	if (size > 2 * CACHE_PAGE)
		return target_read_now(target, &(struct memory_span){address, buffer, size}, 1);
	while (size) {
		size_t offset = address % CACHE_PAGE, part = MIN(size, CACHE_PAGE - offset);
		uint64_t page = address - offset;
		int r = is_cached(target, page) ? 0 : fetch(target, page, ahead ? 2 : 1);

		if (r < 0)
			return r;
		memcpy(buffer, slot_for(target, page)->bytes + offset, part);
		address += part;
		buffer += part;
		size -= part;
	}
	return 0;
}

int target_read(struct target *target, uint64_t address, void *buffer, size_t size)
{
	return read_cached(target, address, buffer, size, false);
}

int target_read_ahead(struct target *target, uint64_t address, void *buffer, size_t size)
{
	const struct memory_span *top = top_with(target, address, size);

	if (!top)
		return read_cached(target, address, buffer, size, true);
	memcpy(buffer, (const char *)top->buffer + (address - top->address), size);
	return 0;
}

void target_forget_pages(struct target *target)
{
	for (size_t i = 0; i < CACHED_PAGES; i++)
		target->pages.slots[i].is_filled = false;
	target->pages.top_count = 0;
}
