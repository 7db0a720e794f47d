/* Machine code in terms that hold for any instruction set. Addresses are those of the ELF file. */
#pragma once

#include "base/arena.h"

struct code_range {
	uint64_t start;
	uint64_t end;
};

static inline bool code_range_holds(struct code_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* A *step* is one instruction, reduced to what the search for glibc's locks asks of it. */

/* What a step does. These are bits, so that a search can match several. */
enum code_effect {
	CODE_OTHER = 0,
	CODE_CALL = 1 << 0,
	CODE_JUMP = 1 << 1,
	CODE_BRANCH = 1 << 2,
	CODE_RETURN = 1 << 3,
	CODE_POINT = 1 << 4, /* it computes an address, as lea does */
	CODE_READ = 1 << 5,
	CODE_STORE = 1 << 6,
	CODE_TAKE = 1 << 7,    /* compare-and-swap, which every glibc version uses to take a lock */
	CODE_RELEASE = 1 << 8, /* a decrement or an exchange */
};
#define CODE_FLOW (CODE_CALL | CODE_JUMP | CODE_BRANCH | CODE_RETURN)
#define CODE_WRITE (CODE_STORE | CODE_TAKE | CODE_RELEASE)

struct code_step {
	uint64_t address;
	uint64_t target; /* the code or the variable that it names; 0 if that is not known */
	uint64_t slot;   /* of a call or jump: the variable that holds where it finally leads, or 0 */
	uint64_t tested; /* the variable that the instructions just before have compared with 0 */
	enum code_effect effect;
	uint8_t length;
	uint8_t width; /* of the access */
	bool stores_one;
	bool is_on_stack; /* the access is by the stack pointer or the frame pointer */
	bool tries_lock;  /* it is an atomic exchange, test-and-set or decrement */
	/* Of a CODE_POINT: the address may be only a base, from which the function reaches the variables that
	 * follow it. GCC does that on arm64, and calls it a section anchor. */
	bool may_be_anchor;
	bool probeable;
};

/* A function's own instructions in address order, followed by those of each outside part that it jumps to:
 * cold parts and tail calls. */
struct code_function {
	struct code_range range; /* without those parts */
	VEC(struct code_step) steps;
};

/* The code of one ELF file, or of a process. */
struct code_image {
	const void *file;
	/* Returns how many bytes it read. */
	size_t (*read)(const void *file, uint64_t address, void *buffer, size_t size);
	bool (*is_got_slot)(const void *file, uint64_t address);
	uint64_t entry_point;
};

struct step_decoder;

/* Turns instructions into steps. */
struct step_decoder_ops {
	/* The decoder looks into callees with the image's `read`, and uses no other member. */
	int (*open)(const struct code_image *image, struct step_decoder **ret);
	void (*close)(struct step_decoder *decoder);
	/* Appends the range's instructions, whose bytes are given, to the function. */
	void (*decode)(struct step_decoder *decoder, const uint8_t *bytes, struct code_range range,
	               struct arena *arena, struct code_function *function);
};

struct call_site {
	bool found;
	uint64_t target; /* of a direct call; else 0 */
	uint64_t slot;   /* where the loader put the target, for a call through the PLT or the GOT; else 0 */
};

/* What the instructions say about a stack frame, beyond its call frame information. */
struct frame_code_ops {
	struct call_site (*call_before)(const struct code_image *image, uint64_t return_address);
	/* Whether the file's entry point leads straight to this return address. */
	bool (*is_entry)(const struct code_image *image, uint64_t return_address);
	/* How far the frame pointer is above the stack pointer at this address; negative unless
	 * that is certain. */
	int64_t (*frame_size)(const struct code_image *image, struct code_range function, uint64_t address);

	/* These two are for code that has no call frame information. They are NULL where there is always
	 * some. */

	/* If the code at this address returns from a signal handler, how far above the stack pointer the
	 * kernel has saved the registers, in DWARF's order; else 0. */
	int (*saved_registers)(const struct code_image *image, uint64_t address);
	/* Whether the stack pointer and the link register are still the caller's. The range may be empty. */
	bool (*is_frameless)(const struct code_image *image, struct code_range function, uint64_t address);
};
