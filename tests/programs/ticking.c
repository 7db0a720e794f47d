/* A profiler's timer interrupts two threads a thousand times a second.
 *
 *   deadlock  they are deadlocked on two mutexes
 *   busy      they take turns with one mutex, each holding it for a few ticks */
#include "program.h"

#include <sys/time.h>

static pthread_mutex_t mutexes[2];

static void on_tick(int signal)
{
	(void)signal;
}

static NAMED void *take_both(void *first)
{
	pthread_mutex_lock(first);
	meet();
	say("locked\n");
	pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
	return NULL;
}

static void *take_turns(void *unused)
{
	say("locked\n");
	while (!pthread_mutex_lock(mutexes)) {
		for (int i = 0; i < 5; i++)
			usleep(1000);
		pthread_mutex_unlock(mutexes);
	}
	return unused;
}

int main(int argc, char **argv)
{
	void *(*run)(void *) = mode_is(argv, "deadlock") ? take_both : take_turns;

	must(argc == 2 && signal(SIGALRM, on_tick) != SIG_ERR);
	start_thread(run, mutexes + 1);
	must(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
	run(mutexes);
	return 0;
}
