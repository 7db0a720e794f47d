/* lock_queue COUNT [pool]: that many threads queue on a mutex, whose holder waits for a signal.
 * The holder is the main thread, or with `pool` one of the workers. */
#include "program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NAMED void *queue_up(void *unused)
{
	pthread_mutex_lock(&mutex);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 2)
		return 2;
	if (argc == 2)
		pthread_mutex_lock(&mutex);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		pthread_create(&thread, NULL, queue_up, NULL);
	puts("queued");
	fflush(stdout);
	return pause();
}
