/* Whether a running process can still race to initialise ptmalloc. */
#pragma once

#include "audit/rules/findings.h"
#include "target/target.h"

/* Each file is read once, however many processes map it. */
struct module_cache {
	struct arena *arena;
	struct table libcs;
	struct table modules;
};

/* Returns 1 and fills in all but the process if it can, 0 if it cannot, or an error. After -EPROTO,
 * `ret_problem` says what is wrong with its libc. The strings last as long as the cache's arena. */
int malloc_exposure_read(struct module_cache *cache, struct target *target, struct malloc_exposure *ret,
                         const char **ret_problem);
