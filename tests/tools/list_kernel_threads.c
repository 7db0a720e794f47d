/* Takes a scan's first look, and prints a line for each kernel thread that it has kept. */
#include "engine/scan/scanner.h"

int main(void)
{
	const struct settings settings = {.own_children = true, .timeout = MINUTE};
	cleanup(scanner_close) struct scanner scanner = {};

	if (scanner_open(&scanner, &settings, 0) < 0)
		return 1;
	printf("%s\n", scanner.iterator ? "bpf" : "proc");
	vec_foreach(thread, &scanner.snapshot.kernel_threads)
		printf("%d %s %s\n", thread->tid,
		       thread->state != THREAD_ASLEEP                ? "awake"
		       : thread->wait.sleep == SLEEP_UNINTERRUPTIBLE ? "D"
		                                                     : "S",
		       thread->name);
	return 0;
}
