/* A hash index of an array, by a key that lies in each of its rows. It takes at most 16 bytes a row, a tenth
 * of what a `struct table` does, since a host can have a million sockets. */
#pragma once

#include "base/arena.h"

struct row_index {
	const char *rows;
	size_t row_size;
	size_t key_offset;
	size_t key_size;
	uint32_t *slots; /* a row's number plus 1, or 0 */
	size_t capacity;
};

/* Indexes a VEC that no longer grows. Of rows with equal keys, the first is found. */
#define row_index_of(arena, vec, member)                                                      \
	row_index_build(arena,                                                                \
	                (struct row_index){(const char *)(vec)->items, sizeof(*(vec)->items), \
	                                   offsetof(__typeof__(*(vec)->items), member),       \
	                                   .key_size = sizeof((vec)->items->member)},         \
	                (vec)->count)

struct row_index row_index_build(struct arena *arena, struct row_index index, size_t count);
const void *row_index_find(const struct row_index *index, const void *key);

/* Appends a zeroed row to a VEC whose items come from malloc(). An arena would keep each outgrown copy. */
#define rows_add(vec)                                                                                     \
	({                                                                                                \
		if ((vec)->count == (vec)->capacity) {                                                    \
			(vec)->capacity = MAX(2 * (vec)->capacity, 64);                                   \
			(vec)->items =                                                                    \
				must(reallocarray((vec)->items, (vec)->capacity, sizeof(*(vec)->items))); \
		}                                                                                         \
		memset(&(vec)->items[(vec)->count++], 0, sizeof(*(vec)->items));                          \
	})
