#include "collect/socket/row_index.h"

#include "base/table.h"

static const char *row_in(const struct row_index *index, uint32_t slot)
{
	return slot ? index->rows + (slot - 1) * index->row_size : NULL;
}

static uint32_t *find_slot(const struct row_index *index, const void *key)
{
	uint64_t hash = hash_bytes(key, index->key_size);

	for (size_t i = hash ^ hash >> 32;; i++) {
		uint32_t *slot = &index->slots[i & (index->capacity - 1)];

		if (!*slot || memcmp(row_in(index, *slot) + index->key_offset, key, index->key_size) == 0)
			return slot;
	}
}

struct row_index row_index_build(struct arena *arena, struct row_index index, size_t count)
{
	for (index.capacity = 1; index.capacity < 2 * count;)
		index.capacity *= 2;
	index.slots = arena_array(arena, uint32_t, index.capacity);
	for (uint32_t number = 1; number <= count; number++) {
		uint32_t *slot = find_slot(&index, row_in(&index, number) + index.key_offset);

		*slot = *slot ?: number;
	}
	return index;
}

const void *row_index_find(const struct row_index *index, const void *key)
{
	return index->slots ? row_in(index, *find_slot(index, key)) : NULL;
}
