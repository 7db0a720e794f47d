#include "base/arena.h"

#include <sanitizer/asan_interface.h>

enum {
	ALIGNMENT = 16,
	FIRST_BLOCK = 256,
	LARGEST_BLOCK = 256 * 1024
};

struct arena_block {
	struct arena_block *next;
	size_t size;
	size_t used;
	_Alignas(ALIGNMENT) char bytes[];
};

void (*before_fatal_exit)(void);

void out_of_memory(void)
{
	static const char message[] =
		"hangsnoop: out of memory, so a hang may have gone unseen: raise the limit "
		"(ulimit -v, MemoryMax=), or narrow the scope with --pid or --unit\n";

	fputs(message, stderr);
	if (before_fatal_exit)
		before_fatal_exit();
	_exit(3);
}

void *must(void *allocation)
{
	if (!allocation)
		out_of_memory();
	return allocation;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->blocks;
	size_t padded = roundup(size + 1, ALIGNMENT);
	char *memory;

	if (!block || block->size - block->used < padded) {
		size_t room = MAX(padded, block ? MIN(2 * block->size, LARGEST_BLOCK) : FIRST_BLOCK);

		block = must(malloc(sizeof(*block) + room));
		*block = (struct arena_block){.next = arena->blocks, .size = room};
		arena->blocks = block;
		/* Otherwise ASan would miss an overrun from one allocation into the next. */
		ASAN_POISON_MEMORY_REGION(block->bytes, room);
	}
	memory = block->bytes + block->used;
	block->used += padded;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memset(memory, 0, size);
}

void *arena_copy(struct arena *arena, const void *source, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, source, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);

	return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	cleanup(freep) char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return arena_strdup(arena, text);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void arena_adopt(struct arena *arena, struct arena *donor)
{
	struct arena_block **end = &donor->blocks;

	while (*end)
		end = &(*end)->next;
	*end = arena->blocks;
	arena->blocks = take(donor->blocks);
}

void arena_free(struct arena *arena)
{
	struct arena_block *block = take(arena->blocks);

	while (block) {
		struct arena_block *next = block->next;

		free(block);
		block = next;
	}
}

void *vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
	void *larger;

	if (items && count < *capacity)
		return items;
	*capacity = MAX(2 * count, 1);
	larger = arena_alloc(arena, *capacity * item_size);
	return items ? memcpy(larger, items, count * item_size) : larger;
}

size_t sort_unique(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
	char *bytes = items;
	size_t kept = 1;

	if (count < 2)
		return count;
	qsort(items, count, item_size, compare);
	for (size_t i = 1; i < count; i++)
		if (compare(bytes + (kept - 1) * item_size, bytes + i * item_size) != 0)
			memmove(bytes + kept++ * item_size, bytes + i * item_size, item_size);
	return kept;
}

int compare_ints(const void *left, const void *right)
{
	int a = *(const int *)left, b = *(const int *)right;

	return (a > b) - (a < b);
}

int compare_strings(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool strings_contain(const string_vec *strings, const char *wanted)
{
	vec_foreach(string, strings)
		if (wanted && strcmp(*string, wanted) == 0)
			return true;
	return false;
}

bool ints_contain(const int_vec *numbers, int wanted)
{
	vec_foreach(number, numbers)
		if (*number == wanted)
			return true;
	return false;
}
