/* Waits that look like hangs, and are not. A signal, a writer or time may still end each.
 *
 *   pool          eight threads and main wait on a condition variable
 *   self-pipe     it reads a pipe that only its own signal handler writes
 *   fifo          it reads the FIFO "fifo" in the working directory, opened for writing too
 *   semaphore     it waits on a semaphore that its signal handler posts
 *   shared        a forked child waits on a semaphore that it shares with its idle parent
 *   timed-lock    it locks its own mutex again, with a timeout
 *   timed-socket  it and its child each read the socket between them, with a timeout
 *   slow-holder   it wants a mutex whose holder sleeps
 *   vfork         the same, but a vforked child wants it, which shares the holder's memory */
#include "program.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

enum {
	HOUR = 3600
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t *semaphore;
static int wake_up[2];

static void on_signal(int signal)
{
	must(write(wake_up[1], &signal, 1) == 1);
	sem_post(semaphore);
}

static void *wait_for_work(void *unused)
{
	pthread_mutex_lock(&mutex);
	while (!pthread_cond_wait(&work, &mutex))
		continue;
	return unused;
}

static void *hold_for_an_hour(void *unused)
{
	pthread_mutex_lock(&mutex);
	meet();
	sleep(HOUR);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static int take_mutex(void *unused)
{
	return pthread_mutex_lock(&mutex) || unused;
}

static int read_byte(int fd)
{
	char byte;

	return read(fd, &byte, 1) != 1;
}

static int read_each_other(void)
{
	struct timeval timeout = {HOUR, 0};
	int ends[2], own;

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	own = in_new_child();
	close(ends[!own]);
	return setsockopt(ends[own], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	       read_byte(ends[own]);
}

int main(int argc, char **argv)
{
	static char stack[SMALL_STACK] __attribute__((aligned(16)));
	struct timespec in_an_hour = {time(NULL) + HOUR, 0};

	must(argc == 2 && !pipe(wake_up));
	if (mode_is(argv, "fifo"))
		return mkfifo("fifo", 0600) || read_byte(open("fifo", O_RDWR));
	if (mode_is(argv, "timed-lock"))
		return pthread_mutex_lock(&mutex) || pthread_mutex_timedlock(&mutex, &in_an_hour);
	if (mode_is(argv, "timed-socket"))
		return read_each_other();
	if (mode_is(argv, "slow-holder") || mode_is(argv, "vfork")) {
		start_thread(hold_for_an_hour, NULL);
		meet();
		if (mode_is(argv, "vfork") &&
		    clone(take_mutex, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL))
			return 0;
		return take_mutex(NULL);
	}
	if (mode_is(argv, "pool")) {
		for (int i = 0; i < 8; i++)
			start_thread(wait_for_work, NULL);
		wait_for_work(NULL);
	}

	semaphore = mmap(NULL, sizeof(*semaphore), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(!sem_init(semaphore, mode_is(argv, "shared"), 0));
	signal(SIGUSR1, on_signal);
	if (mode_is(argv, "self-pipe"))
		return read_byte(wake_up[0]);
	if (mode_is(argv, "shared") && !in_new_child())
		idle(NULL);
	await(semaphore);
	return 0;
}
