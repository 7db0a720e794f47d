/* A thread holds a lock while the main thread forks, and the child then wants it.
 *
 *   timed       a mutex, with a short timeout and again and again
 *   read        an rwlock that is held for reading
 *   allocator   a bare futex, with a timeout that it renews, as an allocator's spin lock is
 *   nap         no lock: the child only sleeps on a futex with a timeout, which is healthy
 *   own         a mutex that the child took itself, with a timeout, which is no inherited lock */
#include "program.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static volatile int word;

static void *hold(void *unused)
{
	must(!pthread_mutex_lock(&mutex) && !pthread_rwlock_rdlock(&rwlock));
	word = 1;
	meet();
	idle(unused);
}

static NAMED void nap(void)
{
	while (word)
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){.tv_nsec = 5000000});
}

static NAMED void SpinLockDelay(void)
{
	while (word == 1)
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){.tv_nsec = 6000000});
}

static NAMED void retry(pthread_mutex_t *wanted)
{
	struct timespec until;

	do {
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += 20000000;
		until.tv_sec += until.tv_nsec / 1000000000;
		until.tv_nsec %= 1000000000;
	} while (pthread_mutex_timedlock(wanted, &until));
}

int main(int argc, char **argv)
{
	must(argc == 2);
	start_thread(hold, NULL);
	meet();
	if (!in_new_child())
		return reap();
	say("forked\n");
	if (mode_is(argv, "timed"))
		retry(&mutex);
	if (mode_is(argv, "own") && !pthread_mutex_lock(&own))
		retry(&own);
	if (mode_is(argv, "read"))
		pthread_rwlock_wrlock(&rwlock);
	if (mode_is(argv, "allocator"))
		SpinLockDelay();
	nap();
	return 0;
}
