/* A library to preload. It fails the first allocation from one place in the program: the FAIL_PLACE'th to
 * allocate. A scan allocates tens of thousands of times, but from few enough places to try each. Says on
 * stderr where that was, or how many there were. */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* The two frames of this file, then enough to see past wrappers such as strdup. */
	OWN_FRAMES = 2,
	FRAMES = OWN_FRAMES + 2,
	MOST_PLACES = 1 << 14,
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *places[MOST_PLACES][FRAMES];
static int wanted, count;
static bool started;

static bool is_new(void *const *frames)
{
	for (int i = 0; i < count; i++)
		if (memcmp(places[i], frames, sizeof(*places)) == 0)
			return false;
	memcpy(places[count++], frames, sizeof(*places));
	return true;
}

static __attribute__((noinline)) bool fails(void)
{
	void *frames[FRAMES] = {};
	bool chosen;

	if (!started)
		return false;
	backtrace(frames, FRAMES);
	pthread_mutex_lock(&lock);
	chosen = count < MOST_PLACES && is_new(frames) && count == wanted;
	pthread_mutex_unlock(&lock);
	if (chosen) {
		fputs("fail_allocation: failed at\n", stderr);
		backtrace_symbols_fd(frames + OWN_FRAMES, FRAMES - OWN_FRAMES, 2);
		errno = ENOMEM;
	}
	return chosen;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
	return fails() ? NULL : __libc_calloc(items, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}

static __attribute__((constructor)) void start(void)
{
	void *frame;

	/* The first backtrace loads the unwinder, which allocates. */
	backtrace(&frame, 1);
	wanted = atoi(getenv("FAIL_PLACE"));
	started = true;
}

static __attribute__((destructor)) void end(void)
{
	fprintf(stderr, "fail_allocation: %d places\n", count);
}
