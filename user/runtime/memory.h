/* Memory as the readers of languages see it. They follow thousands of pointers through a process that keeps
 * running, so any word may be garbage. What is not mapped reads as zero. So does everything once the *budget*
 * is spent, which ends every walk, however the pointers loop.
 *
 * These reads can block, so they are only for work that runs under the guard (base/guard.h). */
#pragma once

#include "target/target.h"

enum {
	MEMORY_BLOCK = 2048, /* divides a page, so a block is mapped whole or not at all */
	MEMORY_SLOTS = 256,
	LONGEST_TEXT = 512
};

struct memory_slot {
	uint64_t address;
	uint8_t *bytes; /* NULL until first used */
	bool is_mapped;
};

/* Set `backend` and `tid`, and leave the rest zero. */
struct memory {
	const struct target_backend *backend;
	int tid;
	int error; /* of a read that failed for another reason than an unmapped address */
	int64_t spent;
	struct arena arena; /* for all that is not needed after the reading */
	struct memory_slot slots[MEMORY_SLOTS];
};

/* Takes from the budget, for work or memory that is not a read. A unit is about a byte that is kept, or a
 * few nanoseconds. Returns false once the budget is spent. */
bool memory_spend(struct memory *memory, int64_t units);
bool memory_is_spent(const struct memory *memory);

/* Returns false, and fills the buffer with zeros, unless all of it could be read. */
bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);
/* A copy in the memory's own arena. It is all zeros if it cannot be read, and NULL past the budget. */
void *memory_copy(struct memory *memory, uint64_t address, size_t size);
/* An unsigned number of up to 8 bytes. */
uint64_t memory_number(struct memory *memory, uint64_t address, size_t size);
/* Up to a NUL, and at most `length` or LONGEST_TEXT bytes. Never NULL. */
char *memory_text(struct memory *memory, struct arena *arena, uint64_t address, size_t length);
/* The same for `count` characters of `width` bytes each, which are code points. The result is UTF-8. */
const char *memory_wide_text(struct memory *memory, struct arena *arena, uint64_t address, size_t count,
                             size_t width);

/* Go and HotSpot both store a signed number as an unsigned one, with the sign in its lowest bit. */
static inline int32_t without_zigzag(uint32_t number)
{
	return (int32_t)(number >> 1 ^ -(number & 1));
}

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

static inline int32_t memory_int(struct memory *memory, uint64_t address)
{
	return (int32_t)memory_number(memory, address, sizeof(int32_t));
}

static inline uint8_t memory_byte(struct memory *memory, uint64_t address)
{
	return (uint8_t)memory_number(memory, address, 1);
}
