/* Shared by the programs that the tests trace. Include it first. Nothing here allocates or uses stdio's
 * streams, so that a program touches only the locks that it is about. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* For a function whose name a test looks for in a stack. */
#define NAMED __attribute__((noinline))

#define must(condition) ((condition) ? (void)0 : give_up(__FILE__ ": failed: " #condition "\n"))

enum {
	EXIT_BROKEN = 99,
	SMALL_STACK = 256 * 1024
};

__attribute__((noreturn)) static inline void give_up(const char *message)
{
	ssize_t written = write(STDERR_FILENO, message, strlen(message));

	(void)written;
	_exit(EXIT_BROKEN);
}

static inline void say(const char *line)
{
	must(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static inline bool mode_is(char **argv, const char *mode)
{
	return argv[1] && !strcmp(argv[1], mode);
}

static inline int number_argument(int argc, char **argv, int index, int fallback)
{
	return index < argc ? (int)strtol(argv[index], NULL, 10) : fallback;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK);
	must(!pthread_create(&thread, &attributes, run, argument));
	return thread;
}

/* A thread that could move, and never does. */
__attribute__((noreturn)) static inline void *idle(void *unused)
{
	(void)unused;
	for (;;)
		pause();
}

/* Returns true in the child. */
static inline bool in_new_child(void)
{
	pid_t child = fork();

	must(child >= 0);
	return child == 0;
}

/* Waits for any child, and returns 0 if it succeeded. */
static inline int reap(void)
{
	int status;

	must(wait(&status) > 0);
	return status != 0;
}

static inline void *fork_and_reap(void *unused)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child);
	return unused;
}

/* Lets a test choose the moment: waits until the file named by $GATE exists, if that is set. */
static inline void wait_for_gate(void)
{
	const char *gate = getenv("GATE");

	while (gate && access(gate, F_OK))
		usleep(5000);
}

static inline void await(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		must(errno == EINTR);
}

/* Returns once two threads have called it. */
static inline void meet(void)
{
	static int arrivals;
	int both = (__sync_fetch_and_add(&arrivals, 1) | 1) + 1;

	while (__sync_fetch_and_add(&arrivals, 0) < both)
		usleep(200);
}

static inline void fill_pipe(int fd)
{
	static const char block[4096];

	while (write(fd, block, sizeof(block)) > 0)
		continue;
}

static inline void drain_pipe(int fd)
{
	char block[4096];

	while (read(fd, block, sizeof(block)) > 0)
		continue;
}
