/* usage: fork_threads COUNT
 * Healthy: after the gate, COUNT threads fork once each, one after another. Then it idles. */
#include "program.h"

#include <malloc.h>

int main(int argc, char **argv)
{
	malloc_trim(0);
	wait_for_gate();
	for (int left = number_argument(argc, argv, 1, 1); left > 0; left--)
		must(!pthread_join(start_thread(fork_and_reap, NULL), NULL));
	say("forked\n");
	idle(NULL);
}
