/* An *arena* is memory that is freed all at once, and a VEC is an array that grows in one. Running out of
 * memory ends the program. */
#pragma once

#include <stdarg.h>

#include "base/base.h"

/* A zeroed struct is an empty arena. */
struct arena {
	struct arena_block *blocks;
};

/* If set, it is called before the process ends for lack of memory, or by a crash. It need not return. */
extern void (*before_fatal_exit)(void);

/* Prints a message and exits with status 3. */
void out_of_memory(void) __attribute__((noreturn));
/* Returns its argument, or calls out_of_memory() if that is NULL. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* The memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *source, size_t size) __attribute__((returns_nonnull));
/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t limit);
char *arena_printf(struct arena *arena, const char *format, ...) printf_like(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);
/* Moves all of the donor's memory into the arena. */
void arena_adopt(struct arena *arena, struct arena *donor);
void arena_free(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* A zeroed VEC is empty. Growing it moves the items. */
#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef VEC(const char *) string_vec;
typedef VEC(int) int_vec;

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
	__attribute__((returns_nonnull));

/* Appends the value and returns a pointer to the new item. */
#define vec_push(arena, vec, ...)                                                                      \
	({                                                                                             \
		__typeof__(*(vec)->items) pushed = (__VA_ARGS__);                                      \
		(vec)->items =                                                                         \
			vec_grow(arena, (vec)->items, (vec)->count, &(vec)->capacity, sizeof(pushed)); \
		(vec)->items[(vec)->count] = pushed;                                                   \
		&(vec)->items[(vec)->count++];                                                         \
	})

/* Declares `item` as a pointer to each element in turn. The vector must not grow meanwhile. */
#define vec_foreach(item, vec)                                                                           \
	for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; \
	     item++)

#define vec_sort(vec, compare) \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Sorts, and keeps one of each run of equal items. */
#define vec_sort_unique(vec, compare) \
	((vec)->count = sort_unique((vec)->items, (vec)->count, sizeof(*(vec)->items), compare))

size_t sort_unique(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
int compare_ints(const void *left, const void *right);
int compare_strings(const void *left, const void *right);
bool strings_contain(const string_vec *strings, const char *wanted);
bool ints_contain(const int_vec *numbers, int wanted);
