/* Main holds a mutex, and joins a thread that wants it. With the argument "bystander" there is a third
 * thread, which could cancel the join. */
#include "program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NAMED void *want_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1 && mode_is(argv, "bystander"))
		start_thread(idle, NULL);
	pthread_mutex_lock(&mutex);
	return pthread_join(start_thread(want_mutex, NULL), NULL);
}
