/* Main locks a mutex whose owner is gone.
 *
 *   cancelled  it was cancelled in pthread_cond_wait, with no clean-up handler
 *   returned   it returned without unlocking
 *   leader     the owner is main, which called pthread_exit, and another thread locks */
#include "program.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static NAMED void *take_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

static void *wait_until_cancelled(void *unused)
{
	pthread_mutex_lock(&mutex);
	while (!pthread_cond_wait(&never, &mutex))
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t owner;

	must(argc == 2);
	if (mode_is(argv, "leader")) {
		take_mutex(NULL);
		start_thread(take_mutex, NULL);
		pthread_exit(NULL);
	}
	owner = start_thread(mode_is(argv, "cancelled") ? wait_until_cancelled : take_mutex, NULL);
	if (mode_is(argv, "cancelled"))
		pthread_cancel(owner);
	pthread_join(owner, NULL);
	take_mutex(NULL);
	return 0;
}
