#include "runtime/runtime.h"

#include "runtime/glibc/glibc.h"

/* A process gets the first runtime whose is_in() accepts it. */
static const struct runtime *const runtimes[] = {&glibc_runtime};

const struct runtime *runtime_of(const struct process *process)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_in(process))
			return runtimes[i];
	return &other_libc_runtime;
}
