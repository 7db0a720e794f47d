/* Two threads trim and two fork, with nothing forced: on glibc up to 2.33 a few runs in a thousand hang.
 * Link with jemalloc. With the argument "fixed", main initialises ptmalloc first. */
#include "program.h"

#include <malloc.h>

static void *trim(void *unused)
{
	malloc_trim(0);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	if (argc > 1 && mode_is(argv, "fixed"))
		malloc_trim(0);
	for (int i = 0; i < 4; i++)
		must(!pthread_create(&threads[i], NULL, i < 2 ? trim : fork_and_reap, NULL));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
