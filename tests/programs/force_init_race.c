/* Forces the race between ptmalloc's initialisation and fork, on an unmodified glibc. Link with jemalloc.
 *
 *   victim [N]  the parent keeps the malloc locks; the late thread blocks in malloc_trim, and N in fork
 *   no-victim   the same, but the late thread is called back out of malloc_trim, and nobody blocks
 *   unfinished  the late thread stays inside the initialiser, and another blocks; the mode for glibc 2.12
 *   child       only the child keeps the locks, and blocks in malloc_trim
 *   both        parent and child keep them, and both block
 *   unpaired    fork skips taking the locks, and then releases them; the only mode for glibc 2.34 to 2.41
 *   exits       as unpaired, and then exits with status 0
 *   miscounted  as unpaired, and then forks again, which on 2.17 keeps the locks; a thread blocks in fork
 *   twice       ptmalloc is initialised twice, with no fork meanwhile, so nothing leaks
 *   fixed       as victim, but main calls malloc_trim(0) first, so nothing goes wrong
 *
 * A write fault holds the late thread at the store that sets the flag back to 0. The forking thread stops at
 * its system call, where it has been through the lock function. */
#include "libc_stops.h"

#include <malloc.h>
#include <setjmp.h>
#include <sys/mman.h>

static volatile int *flag;
static sem_t may_start, about_to_store, may_store, has_stored, may_finish, has_finished;
static int late_tid;
static pthread_barrier_t may_fork;
static sigjmp_buf out_of_malloc_trim;

static void protect_flag(int protection)
{
	must(!mprotect((char *)flag - (uintptr_t)flag % getpagesize(), getpagesize(), protection));
}

/* Makes the store itself, so that the thread can be held after it too. To repeat it then changes nothing. */
static void on_write_fault(int signal, siginfo_t *info, void *context)
{
	must(signal == SIGSEGV && info->si_addr == flag && context);
	protect_flag(PROT_READ | PROT_WRITE);
	sem_post(&about_to_store);
	await(&may_store);
	*flag = 0;
	sem_post(&has_stored);
	await(&may_finish);
}

/* The late thread's next sleep after the initialiser is on an arena's lock. */
static void call_back_late_thread(pthread_t thread)
{
	char path[64], call[8] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", late_tid);
	while (strtol(call, NULL, 10) != SYS_futex) {
		int fd = open(path, O_RDONLY);

		must(read(fd, call, sizeof(call) - 1) > 0);
		close(fd);
		usleep(200);
	}
	pthread_kill(thread, SIGUSR1);
	await(&has_finished);
}

static void on_call_back(int signal)
{
	siglongjmp(out_of_malloc_trim, signal);
}

static NAMED bool in_stopped_fork(void)
{
	stop_in_next_fork();
	return in_new_child();
}

static NAMED void *trim(void *unused)
{
	malloc_trim(0);
	return unused;
}

static void *late_thread(void *unused)
{
	late_tid = (int)syscall(SYS_gettid);
	await(&may_start);
	if (!sigsetjmp(out_of_malloc_trim, 1))
		trim(NULL);
	sem_post(&has_finished);
	return unused;
}

static void *fork_when_told(void *unused)
{
	/* Else jemalloc sets the thread up inside fork, where it can stop at any of several locks. */
	void *volatile first_allocation = malloc(1);

	free(first_allocation);
	pthread_barrier_wait(&may_fork);
	return fork_and_reap(unused);
}

static void let_late_thread_store(void)
{
	sem_post(&may_store);
	await(&has_stored);
}

static void let_late_thread_finish(void)
{
	sem_post(&may_finish);
	while (*flag != 1)
		usleep(200);
}

static void let_late_thread_run(void)
{
	sem_post(&may_start);
	await(&has_finished);
}

/* Leaves ptmalloc initialised by this thread, and the late one about to begin again. */
static void enter_initialiser_twice(void)
{
	struct sigaction action = {.sa_sigaction = on_write_fault, .sa_flags = SA_SIGINFO};

	flag = (volatile int *)flag_read_by((const char *)malloc_trim);
	if (!flag)
		give_up("ptmalloc is initialised already, or its flag has no third state\n");
	sigaction(SIGSEGV, &action, NULL);
	protect_flag(PROT_READ);
	sem_post(&may_start);
	await(&about_to_store);
	trim(NULL);
	before_clone = let_late_thread_store;
}

int main(int argc, char **argv)
{
	struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
	bool child_blocks = mode_is(argv, "child") || mode_is(argv, "both");
	int victims = number_argument(argc, argv, 2, 1);
	pthread_t late, last;

	must(argc > 1);
	if (mode_is(argv, "fixed"))
		malloc_trim(0);
	parent = getpid();
	sigaction(SIGTRAP, &action, NULL);
	signal(SIGUSR1, on_call_back);
	late = start_thread(late_thread, NULL);
	/* Once a fork is stuck, jemalloc's handlers keep any more threads from starting. */
	must(!pthread_barrier_init(&may_fork, NULL, victims + 1));
	while (--victims)
		start_thread(fork_when_told, NULL);
	wait_for_gate();

	if (mode_is(argv, "fixed"))
		sem_post(&may_start);
	else if (mode_is(argv, "unpaired") || mode_is(argv, "exits") || mode_is(argv, "miscounted"))
		before_clone = let_late_thread_run;
	else
		enter_initialiser_twice();
	if (mode_is(argv, "twice")) {
		let_late_thread_store();
		let_late_thread_finish();
		idle(NULL);
	}
	if (mode_is(argv, "child"))
		after_clone = let_late_thread_finish;
	if (before_clone ? in_stopped_fork() : in_new_child()) {
		if (child_blocks)
			trim(NULL);
		_exit(0);
	}
	if (!child_blocks)
		reap();
	if (mode_is(argv, "unfinished"))
		return pthread_join(start_thread(trim, NULL), NULL);
	if (flag && !after_clone)
		let_late_thread_finish();
	if (mode_is(argv, "no-victim"))
		call_back_late_thread(late);

	if (mode_is(argv, "miscounted"))
		fork_and_reap(NULL);

	say("raced\n");
	if (mode_is(argv, "exits"))
		return 0;
	if (mode_is(argv, "child"))
		return reap();
	if (mode_is(argv, "no-victim") || mode_is(argv, "unpaired"))
		idle(NULL);
	last = start_thread(fork_when_told, NULL);
	pthread_barrier_wait(&may_fork);
	return pthread_join(last, NULL);
}
