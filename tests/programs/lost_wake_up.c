/* lost_wake_up [heartbeat]: a worker signals `done` before the main thread waits for it, and then waits for
 * more work itself. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
static sem_t signalled, tasks;

static void *work(void *argument)
{
	pthread_cond_signal(&done);
	sem_post(&signalled);
	sem_wait(&tasks);
	return argument;
}

static void *beat(void *argument)
{
	while (sleep(60) == 0)
		continue;
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argv;
	sem_init(&signalled, 0, 0);
	sem_init(&tasks, 0, 0);
	if (argc > 1)
		pthread_create(&thread, NULL, beat, NULL);
	pthread_create(&thread, NULL, work, NULL);
	sem_wait(&signalled);
	pthread_mutex_lock(&guard);
	return pthread_cond_wait(&done, &guard);
}
