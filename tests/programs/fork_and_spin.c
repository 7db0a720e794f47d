/* usage: fork_and_spin MODE
 * Forks while a thread holds a lock, which the child then tries for ever: `pthread`, `pure`, `yield`, `nap`,
 * `futex` or `trylock`. The other modes are healthy children that look alike. The child prints its pid. */
#include "program.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static pthread_spinlock_t spin_lock, *shared_lock;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int word, free_word;
static volatile long count, stop;

static void *hold(void *unused)
{
	pthread_spin_lock(&spin_lock);
	pthread_mutex_lock(&mutex);
	word = 1;
	meet();
	return idle(unused);
}

NAMED static void by_pthread(void)
{
	pthread_spin_lock(&spin_lock);
	count++;
}

NAMED static void by_pure(void)
{
	while (__sync_lock_test_and_set(&word, 1))
		while (*(volatile int *)&word)
			continue;
}

NAMED static void by_yield(void)
{
	while (!__sync_bool_compare_and_swap(&word, 0, 1))
		sched_yield();
}

NAMED static void by_nap(void)
{
	while (__sync_lock_test_and_set(&word, 1))
		usleep(2000);
}

NAMED static void by_futex(void)
{
	while (__sync_lock_test_and_set(&word, 1))
		syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){.tv_nsec = 10000000});
}

NAMED static void by_trylock(void)
{
	while (pthread_mutex_trylock(&mutex))
		usleep(1000);
}

static void compute(void)
{
	for (double x = 1;; count = (long)x)
		x = x * 0.5 + (double)count;
}

static void await_flag(void)
{
	while (!stop)
		continue;
}

static void tick(void)
{
	while (!stop)
		usleep(2000);
}

static void count_under_lock(void)
{
	pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
	for (;; pthread_spin_unlock(&spin_lock)) {
		pthread_spin_lock(&spin_lock);
		count++;
	}
}

static void check_under_lock(void)
{
	for (;; usleep(2000))
		if (!__sync_lock_test_and_set(&free_word, 1))
			__sync_lock_release(&free_word);
}

static void await_parent(void)
{
	pthread_spin_lock(shared_lock);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"pthread", by_pthread},
	             {"pure", by_pure},
	             {"yield", by_yield},
	             {"nap", by_nap},
	             {"futex", by_futex},
	             {"trylock", by_trylock},
	             {"compute", compute},
	             {"flag", await_flag},
	             {"tick", tick},
	             {"count", count_under_lock},
	             {"check", check_under_lock},
	             {"shared", await_parent}};

	must(argc == 2 && !pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE));
	if (mode_is(argv, "shared")) {
		shared_lock = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		must(!pthread_spin_init(shared_lock, PTHREAD_PROCESS_SHARED) &&
		     !pthread_spin_lock(shared_lock));
	}
	start_thread(hold, NULL);
	meet();
	if (!in_new_child())
		return reap();
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (mode_is(argv, modes[i].name))
			modes[i].run();
	return EXIT_BROKEN;
}
