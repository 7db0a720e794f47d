/* A timer signal's handler allocates while main does. The idle thread makes malloc take its locks. */
#include "program.h"

#include <sys/time.h>

enum {
	TOO_LARGE_FOR_THE_CACHE = 8192
};

static NAMED void allocate(void)
{
	void *volatile block = malloc(TOO_LARGE_FOR_THE_CACHE);

	free(block);
}

static NAMED void on_timer(int signal)
{
	allocate();
	must(signal == SIGALRM);
}

int main(void)
{
	struct itimerval often = {{0, 500}, {0, 500}};
	sigset_t timer_signal;

	sigemptyset(&timer_signal);
	sigaddset(&timer_signal, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &timer_signal, NULL);
	start_thread(idle, NULL);
	pthread_sigmask(SIG_UNBLOCK, &timer_signal, NULL);

	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, NULL);
	for (;;)
		allocate();
}
