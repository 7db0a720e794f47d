/* A thread named "holder" has a mutex when main forks, and the child locks it. */
#include "program.h"

#include <sys/prctl.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *hold_mutex(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	pthread_mutex_lock(&mutex);
	meet();
	return idle(unused);
}

int main(void)
{
	start_thread(hold_mutex, NULL);
	meet();
	if (in_new_child())
		_exit(pthread_mutex_lock(&mutex));
	return reap();
}
