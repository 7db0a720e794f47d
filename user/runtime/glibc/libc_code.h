/* Functions, reduced to what the locator asks of them: where control goes, and which variables they use. */
#pragma once

#include "elf/function_bounds.h"

/* Bits, so that a question can name several. */
enum code_effect {
	CODE_OTHER = 0,
	CODE_CALL = 1 << 0,
	CODE_JUMP = 1 << 1,
	CODE_BRANCH = 1 << 2,
	CODE_RETURN = 1 << 3,
	CODE_POINT = 1 << 4, /* lea */
	CODE_READ = 1 << 5,
	CODE_STORE = 1 << 6,
	CODE_TAKE = 1 << 7,    /* cmpxchg, as every glibc takes a lock */
	CODE_RELEASE = 1 << 8, /* a decrement or an exchange */
};
#define CODE_FLOW (CODE_CALL | CODE_JUMP | CODE_BRANCH | CODE_RETURN)
#define CODE_WRITE (CODE_STORE | CODE_TAKE | CODE_RELEASE)

struct code_step {
	uint64_t address;
	uint64_t target; /* the code or the variable that it names; 0 if that is not known */
	uint64_t tested; /* the variable that the instructions just before have compared with 0 */
	enum code_effect effect;
	uint8_t length;
	uint8_t width; /* of the access */
	bool stores_one;
	bool moves_stack;
	bool probeable;
};

/* Its own instructions in address order, then those of each part that it jumps to: cold parts, tail calls. */
struct code_function {
	struct code_range range; /* without those parts */
	VEC(struct code_step) steps;
};

struct libc_code;

/* The file and the arena must outlive the result. */
int libc_code_open(const struct elf_file *file, struct arena *arena, struct libc_code **ret);
void libc_code_close(struct libc_code *code);
DEFINE_CLEANUP(struct libc_code *, libc_code_close)

/* NULL unless a function starts exactly there. A result has at least one step. */
const struct code_function *libc_code_function(struct libc_code *code, uint64_t entry);
const struct code_function *libc_code_export(struct libc_code *code, const char *name);
int libc_code_range(const struct libc_code *code, uint64_t address, struct code_range *ret);

/* The first step that has one of these effects on the target, or NULL. */
const struct code_step *libc_code_find(const struct code_function *function, unsigned effects,
                                       uint64_t target);
/* The step at this address, or NULL. */
const struct code_step *libc_code_step_at(const struct code_function *function, uint64_t address);
