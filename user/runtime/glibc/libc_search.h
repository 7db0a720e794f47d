/* The state and the helpers that the stages of libc_layout_locate() share. "The flag" is malloc's
 * initialisation flag. */
#pragma once

#include "runtime/glibc/libc_code.h"
#include "runtime/glibc/libc_layout.h"

struct libc_search {
	const struct elf_file *file;
	struct libc_code *code;
	const struct code_function
		*trim; /* malloc_trim, which tests the flag, initialises malloc, and walks the arenas. */
	const struct code_function *init; /* the function that sets the flag; NULL without a flag */
	struct libc_layout *layout;
};

/* The stages, to be called in this order. Each fills in its part of the layout, or sets the
 * layout's `problem`. */
int libc_init_find_flag(struct libc_search *search);
int libc_fork_find(struct libc_search *search);
int libc_init_find_site(struct libc_search *search);

printf_like(2) void libc_search_explain(struct libc_layout *layout, const char *format, ...);
/* Sets the layout's `problem`, and yields an error. A macro, so that static analysis sees the value. */
#define libc_search_fail(...) (libc_search_explain(__VA_ARGS__), -ENOTSUP)

/* Whether the address is aligned for its size, and stays writable once the library is loaded. */
bool libc_search_is_variable(const struct libc_search *search, uint64_t address, size_t size);
/* A function's *guard* is its read of a variable before the first branch, call or lock. NULL
 * if it has none. */
const struct code_step *libc_search_guard(const struct libc_search *search,
                                          const struct code_function *function);
int libc_search_site(const struct libc_search *search, const struct code_step *step, struct code_site *ret);
