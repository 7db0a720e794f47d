#include "runtime/runtime.h"

#include "runtime/glibc/glibc.h"

/* The first that claims a process is its runtime. The last claims all. */
static const struct runtime *const runtimes[] = {&glibc_runtime, &other_libc_runtime};

const struct runtime *runtime_of(const struct process *process)
{
	const struct runtime *const *runtime = runtimes;

	while (!(*runtime)->is_in(process))
		runtime++;
	return *runtime;
}
