#include "runtime/memory.h"

enum {
	/* Enough for some 300,000 goroutines. It takes about a second to spend. */
	BUDGET = 160 << 20,
	COST_OF_READ = 2,
	COST_OF_SYSTEM_CALL = 200,
	LOWEST_ADDRESS = 4096
};

bool memory_is_spent(const struct memory *memory)
{
	return memory->spent >= BUDGET;
}

bool memory_spend(struct memory *memory, int64_t units)
{
	memory->spent += MIN(MAX(units, 0), BUDGET);
	return !memory_is_spent(memory) && !memory->error;
}

static const uint8_t *block_at(struct memory *memory, uint64_t address)
{
	/* Stacks and heaps start at round addresses, which would all share a slot if it went by low bits. */
	struct memory_slot *slot =
		&memory->slots[(address / MEMORY_BLOCK * 0x9e3779b97f4a7c15 >> 40) % MEMORY_SLOTS];
	int r;

	if (slot->address == address)
		return slot->is_mapped ? slot->bytes : NULL;
	slot->bytes = slot->bytes ?: arena_alloc(&memory->arena, MEMORY_BLOCK);
	r = memory->backend->peek(memory->backend, memory->tid, address, slot->bytes, MEMORY_BLOCK);
	memory->spent += COST_OF_SYSTEM_CALL;
	if (r < 0 && r != -EFAULT)
		memory->error = r;
	slot->address = address;
	slot->is_mapped = r == 0;
	return slot->is_mapped ? slot->bytes : NULL;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	bool may_read = memory_spend(memory, COST_OF_READ + (int64_t)(size / 32)) &&
	                address >= LOWEST_ADDRESS && address <= INT64_MAX;

	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % MEMORY_BLOCK;
		const uint8_t *block = may_read ? block_at(memory, address + done - offset) : NULL;

		if (!block) {
			memset(buffer, 0, size);
			return false;
		}
		part = MIN(size - done, MEMORY_BLOCK - offset);
		memcpy((char *)buffer + done, block + offset, part);
	}
	return true;
}

void *memory_copy(struct memory *memory, uint64_t address, size_t size)
{
	void *copy =
		memory_spend(memory, (int64_t)MIN(size, BUDGET)) ? arena_alloc(&memory->arena, size) : NULL;

	if (copy)
		memory_read(memory, address, copy, size);
	return copy;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	memory_read(memory, address, &number, size);
	return number;
}

char *memory_text(struct memory *memory, struct arena *arena, uint64_t address, size_t length)
{
	char text[LONGEST_TEXT + 1];
	size_t done = 0;

	length = MIN(length, LONGEST_TEXT);
	/* A short text can end just before memory that is not mapped. */
	while (done < length && !memchr(text, 0, done)) {
		size_t part = MIN(length - done, 64 - (address + done) % 64);

		memory_read(memory, address + done, text + done, part);
		done += part;
	}
	text[done] = '\0';
	memory_spend(memory, (int64_t)done);
	return arena_strdup(arena, text);
}

const char *memory_wide_text(struct memory *memory, struct arena *arena, uint64_t address, size_t count,
                             size_t width)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	char text[LONGEST_TEXT + 4];
	size_t done = 0;

	/* The C library converts only by the locale, which is not ours to set. */
	for (size_t i = 0; i < count && done < LONGEST_TEXT; i++) {
		uint32_t point = (uint32_t)memory_number(memory, address + i * width, width);
		int more;

		if (width == 2 && point >> 10 == 0xd800 >> 10 && i + 1 < count)
			point = 0x10000 + (point % 1024 << 10) +
			        (uint32_t)memory_number(memory, address + ++i * width, width) % 1024;
		more = (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
		text[done++] = (char)(leads[more] | point >> 6 * more);
		while (more--)
			text[done++] = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	memory_spend(memory, (int64_t)done);
	return arena_strndup(arena, text, done);
}
