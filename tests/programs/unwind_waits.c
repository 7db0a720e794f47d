/* unwind_waits FIFO: blocks one thread, named after its function, in each kind of wait. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t normal = PTHREAD_MUTEX_INITIALIZER, recursive, errorcheck, inheriting, robust;
static pthread_mutex_t condition_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER, never_signalled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_t main_thread;
static const char *fifo;
static void *volatile block;
static volatile int returned;

struct waiter {
	const char *name;
	void (*wait)(void);
	pthread_t thread;
	volatile int tid;
	int go[2];
};

/* The store keeps each call from becoming a jump. */
#define WAIT(name, ...)                                           \
	static void __attribute__((noinline, noclone)) name(void) \
	{                                                         \
		__VA_ARGS__;                                      \
		returned = 1;                                     \
	}

WAIT(on_normal, pthread_mutex_lock(&normal))
WAIT(on_recursive, pthread_mutex_lock(&recursive))
WAIT(on_errorcheck, pthread_mutex_lock(&errorcheck))
WAIT(on_inheriting, pthread_mutex_lock(&inheriting))
WAIT(on_robust, pthread_mutex_lock(&robust))
WAIT(on_condition, pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER; pthread_mutex_lock(&own);
     pthread_cond_wait(&never_signalled, &own))
WAIT(on_relock, pthread_mutex_lock(&condition_lock); pthread_cond_wait(&condition, &condition_lock))
WAIT(on_join, pthread_join(main_thread, NULL))
WAIT(on_read_lock, pthread_rwlock_rdlock(&table_lock))
WAIT(on_write_lock, pthread_rwlock_wrlock(&table_lock))
WAIT(for_ever, for (;;) pause())
WAIT(in_once, pthread_once(&once, for_ever))
WAIT(on_once, pthread_once(&once, for_ever))
WAIT(on_stream, fputs(fifo, stdout))
WAIT(in_localtime, time_t now = 0; struct tm parts; localtime_r(&now, &parts))
WAIT(on_localtime, time_t now = 1; struct tm parts; localtime_r(&now, &parts))
WAIT(in_dlopen, dlopen(fifo, RTLD_NOW))
WAIT(on_dlopen, dlopen("libm.so.6", RTLD_NOW))
WAIT(in_arena, malloc_stats())
WAIT(on_malloc, block = malloc(4000))
WAIT(on_free, free(block))
WAIT(on_trim, malloc_trim(0))
WAIT(on_fork, fork())

#define ENTRY(function)             \
	{                           \
#function, function \
	}

/* In this order: each "in_" takes the lock that the next ones wait for, and the arena's comes last. */
static struct waiter waiters[] = {
	ENTRY(on_normal),    ENTRY(on_recursive),  ENTRY(on_errorcheck), ENTRY(on_inheriting),
	ENTRY(on_robust),    ENTRY(on_condition),  ENTRY(on_relock),     ENTRY(on_join),
	ENTRY(on_read_lock), ENTRY(on_write_lock), ENTRY(in_once),       ENTRY(on_once),
	ENTRY(on_stream),    ENTRY(in_localtime),  ENTRY(on_localtime),  ENTRY(in_dlopen),
	ENTRY(on_dlopen),    ENTRY(in_arena),      ENTRY(on_malloc),     ENTRY(on_free),
	ENTRY(on_trim),      ENTRY(on_fork),
};
#define WAITERS (sizeof(waiters) / sizeof(waiters[0]))

static void allocating_handler(int signal)
{
	block = malloc(4000 + signal);
	returned = 1;
}

static void *run(void *argument)
{
	struct waiter *waiter = argument;
	char go;

	prctl(PR_SET_NAME, waiter->name);
	block = malloc(4000);
	waiter->tid = syscall(SYS_gettid);
	if (read(waiter->go[0], &go, 1) == 1)
		waiter->wait();
	return NULL;
}

/* The number of the system call that the thread sleeps in, or -1. It must not allocate. */
static int system_call(const struct waiter *waiter)
{
	char text[64];
	int fd;

	snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", waiter->tid);
	fd = open(text, O_RDONLY);
	if (read(fd, text, sizeof(text) - 1) < 1 || text[0] == 'r')
		strcpy(text, "-1");
	close(fd);
	return atoi(text);
}

static void await_blocked(const struct waiter *waiter, int earlier_call)
{
	int call;

	while (!waiter->tid || (call = system_call(waiter)) < 0 || call == earlier_call)
		usleep(200);
}

static void hold(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	set(&attributes, value);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutex_lock(mutex);
}

/* malloc_stats() writes there while it holds the arena's lock. */
static void clog_stderr(void)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK) < 0)
		abort();
	while (write(ends[1], waiters, sizeof(waiters)) > 0 || write(ends[1], "", 1) > 0)
		;
	fcntl(ends[1], F_SETFL, 0);
	dup2(ends[1], STDERR_FILENO);
}

int main(int argc, char **argv)
{
	struct waiter *arena_holder = NULL;

	fifo = argv[argc - 1];
	main_thread = pthread_self();
	mallopt(M_ARENA_MAX, 1);
	setenv("TZ", fifo, 1);
	signal(SIGUSR1, allocating_handler);
	hold(&normal, pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
	hold(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	hold(&errorcheck, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
	hold(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	hold(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	pthread_rwlock_wrlock(&table_lock);
	flockfile(stdout);
	clog_stderr();
	for (struct waiter *waiter = waiters; waiter < waiters + WAITERS; waiter++) {
		if (pipe(waiter->go) < 0 || pthread_create(&waiter->thread, NULL, run, waiter) != 0)
			abort();
		while (!waiter->tid || system_call(waiter) != SYS_read)
			usleep(200);
	}
	for (struct waiter *waiter = waiters; waiter < waiters + WAITERS; waiter++) {
		if (write(waiter->go[1], "", 1) != 1)
			abort();
		await_blocked(waiter, SYS_read);
		if (waiter->wait == in_arena)
			arena_holder = waiter;
	}
	pthread_mutex_lock(&condition_lock);
	pthread_cond_signal(&condition);
	pthread_kill(arena_holder->thread, SIGUSR1);
	await_blocked(arena_holder, SYS_write);
	prctl(PR_SET_NAME, "ready");
	for_ever();
}
