/* Sleeps in epoll_wait, which fails with EINTR after any stop or ptrace attach, and then exits. Two other
 * threads are deadlocked, so that there is a reason to look closely at the process. */
#include "program.h"

#include <sys/epoll.h>

static pthread_mutex_t mutexes[2];

static void *take_both(void *first)
{
	pthread_mutex_lock(first);
	meet();
	pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
	return NULL;
}

int main(void)
{
	struct epoll_event event;

	start_thread(take_both, &mutexes[0]);
	start_thread(take_both, &mutexes[1]);
	epoll_wait(epoll_create(1), &event, 1, -1);
	return errno;
}
