/* Two threads trim and two fork, with nothing forced: on glibc up to 2.33 some runs hang. The threads start
 * together, and each acts twice so that a leak has a victim. Link with jemalloc. With the argument "fixed",
 * main initialises ptmalloc first. */
#include "program.h"

#include <malloc.h>

static pthread_barrier_t start;

static void *trim(void *unused)
{
	pthread_barrier_wait(&start);
	malloc_trim(0);
	malloc_trim(0);
	return unused;
}

static void *spawn(void *unused)
{
	pthread_barrier_wait(&start);
	fork_and_reap(NULL);
	fork_and_reap(NULL);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];

	if (argc > 1 && mode_is(argv, "fixed"))
		malloc_trim(0);
	pthread_barrier_init(&start, NULL, 4);
	for (int i = 0; i < 4; i++)
		must(!pthread_create(&threads[i], NULL, i < 2 ? trim : spawn, NULL));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
