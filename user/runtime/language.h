/* The runtimes of languages. A process has one of these on top of its C library (runtime/runtime.h), so the
 * two are separate interfaces. */
#pragma once

#include "elf/elf_file.h"
#include "runtime/reading.h"
#include "target/target.h"

/* What the search for a runtime goes by. */
struct language_search {
	struct target *target; /* its mappings have been read */
	const struct process *process;
	const struct mapping *program; /* the first mapping of the main program, or NULL */
	const struct mapping *module;  /* find() sets it to the first mapping of the runtime's own file */
	void *layout;                  /* zeroed */
};

/* A *layout* says where one process's runtime keeps things. It holds no pointer, so it can be copied. */
struct language_runtime {
	enum language language;
	size_t layout_size;
	/* Returns 1 if the process runs this language, 0 if not, or a negative errno. Fills in the part of
	 * the layout that comes from files. */
	int (*find)(struct language_search *search);
	/* Completes the layout from memory, and sets the version if it can. Returns why the runtime cannot be
	 * read, or NULL. Both texts are literals or in the reading's arena. NULL for a language that is only
	 * recognised. */
	const char *(*learn)(struct reading *reading, void *layout, const char **ret_version);
	/* Adds the threads to the reading's result, in any order. */
	void (*read_threads)(struct reading *reading, const void *layout);
};

extern const struct language_runtime cpython_runtime, hotspot_runtime, go_runtime;

/* NULL for native code. */
const struct language_runtime *language_runtime_of(enum language language);

/* Finds the process's language. Its texts and its layout are allocated in the arena. */
int language_find(struct target *target, const struct process *process, struct arena *arena,
                  struct process_language *ret);
/* For a process whose language has a layout. Goroutines get ids from `first_id` on. */
int language_read_threads(struct target *target, const struct process *process, int first_id,
                          struct arena *arena, struct language_threads *ret);

/* For find(). */

/* The first mapping of a file whose name starts like this, or NULL. */
const struct mapping *language_find_module(const struct language_search *search, const char *prefix);
/* Sets each address to that of the exported symbol with that name, or to 0. The names end with NULL. */
int language_find_exports(const struct language_search *search, const struct mapping *module,
                          const char *const *names, uint64_t *ret_addresses);
