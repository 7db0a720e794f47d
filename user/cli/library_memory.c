#include "cli/library_memory.h"

#include <jansson.h>
#include <signal.h>

#include "base/arena.h"

static struct sigaction earlier_actions[NSIG];

/* libbpf, libdw and capstone do not check some allocations, and only capstone accepts another allocator. So a
 * crash with errno at ENOMEM is treated as running out of memory. Any other crash goes on to its core dump,
 * or to the sanitizer's report. */
static void on_crash(int number)
{
	static const char message[] = "hangsnoop: crashed, so a hang may have gone unseen\n";

	if (errno == ENOMEM)
		out_of_memory();
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	if (before_fatal_exit)
		before_fatal_exit();
	sigaction(number, &earlier_actions[number], NULL);
	raise(number);
}

static void *allocate(size_t size)
{
	return must(malloc(size));
}

void library_memory_guard(void)
{
	static const int crashes[] = {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL};
	const struct sigaction action = {.sa_handler = on_crash};

	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &action, &earlier_actions[crashes[i]]);
	/* Otherwise a failed allocation in jansson would silently drop a field from a record. */
	json_set_alloc_funcs(allocate, free);
}
