/* lock_queue COUNT: that many threads queue on a mutex, whose holder waits for input that never comes. */
#include "program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *queue_up(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int ends[2];
	char byte;

	if (argc != 2 || pipe(ends) < 0)
		return 2;
	pthread_mutex_lock(&mutex);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		pthread_create(&thread, NULL, queue_up, NULL);
	puts("queued");
	fflush(stdout);
	return (int)read(ends[0], &byte, 1);
}
