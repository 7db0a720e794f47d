/* usage: fork_loop [THREADS [FORKS]]
 * Healthy: 64 threads fork and reap, FORKS times each or else without end. The malloc locks are nearly
 * always held, and most threads queue for them. */
#include "program.h"

#include <malloc.h>

enum {
	MOST_THREADS = 1024
};

static int forks;

static void *keep_forking(void *unused)
{
	for (long done = 0; !forks || done < forks; done++)
		fork_and_reap(NULL);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	int count = number_argument(argc, argv, 1, 64);

	must(count <= MOST_THREADS);
	forks = number_argument(argc, argv, 2, 0);
	malloc_trim(0);
	for (int i = 0; i < count; i++)
		threads[i] = start_thread(keep_forking, NULL);
	say("forking\n");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
