/* Decodes libc's functions into steps (arch/code.h), for libc_layout_locate(). Steps keep only where control
 * goes, and which variables are used. */
#pragma once

#include "elf/function_bounds.h"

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
