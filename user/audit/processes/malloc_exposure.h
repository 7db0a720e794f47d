/* Whether a running process can still race to initialise ptmalloc. */
#pragma once

#include "audit/rules/findings.h"
#include "target/target.h"

/* Caches what was read from each file, so that it is read once however many processes map it. */
struct module_cache {
	struct arena *arena;
	struct table libcs;
	struct table modules;
};

/* Returns 1 if the process can race, and then fills in all of `ret` but `process`. Returns 0 if it cannot, or
 * a negative errno. After -EPROTO, `ret_problem` says what is wrong with its libc. The strings last as long
 * as the cache's arena. */
int malloc_exposure_read(struct module_cache *cache, struct target *target, struct malloc_exposure *ret,
                         const char **ret_problem);
