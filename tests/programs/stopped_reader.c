/* Not a deadlock: three threads queue on a mutex whose holder writes to a full pipe, and the reader is
 * stopped. SIGCONT would set everything going. */
#include "program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *queue_up(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

int main(void)
{
	int log[2];

	must(!pipe(log));
	if (in_new_child()) {
		close(log[1]);
		raise(SIGSTOP);
		drain_pipe(log[0]);
		return 0;
	}
	close(log[0]);
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 3; i++)
		start_thread(queue_up, NULL);
	fill_pipe(log[1]);
	return 0;
}
