#include "base/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"

#define ROUND (400 * MSEC)
enum {
	MOST_STUCK_WORKERS = 64,
	MOST_ROUNDS_WHILE_BUSY = 25,
	WORKER_STACK = 512 * 1024
};

struct worker {
	pthread_cond_t changed;
	int tid;
	int pid;
	guarded_work work; /* NULL while idle */
	void *arguments;
	struct arena arena;
	int result;
	bool abandoned;
};

struct opening {
	char path[PATH_MAX];
	char root[PATH_MAX];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker *current;
static unsigned timeouts;
static _Thread_local int noted_failure;
static struct worker *stuck[MOST_STUCK_WORKERS];

static int open_regular(unused struct arena *arena, void *arguments)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	const struct opening *opening = arguments;
	cleanup(closep) int root = *opening->root ? open(opening->root, O_PATH | O_CLOEXEC) : -1;
	cleanup(closep) int handle = -1;
	struct stat status;
	char link[32];
	int fd;

	if (*opening->root && root < 0)
		return -errno;
	handle = *opening->root ? (int)syscall(SYS_openat2, root, opening->path, &how, sizeof(how))
	                        : open(opening->path, O_PATH | O_CLOEXEC);
	if (handle < 0 || fstat(handle, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EBADFD;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

static struct worker **stuck_slot(const struct worker *worker)
{
	for (size_t i = 0; i < ARRAY_SIZE(stuck); i++)
		if (stuck[i] == worker)
			return &stuck[i];
	return NULL;
}

static void *serve(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&lock);
	worker->tid = gettid();
	for (;;) {
		while (!worker->work)
			pthread_cond_wait(&worker->changed, &lock);
		pthread_mutex_unlock(&lock);
		noted_failure = 0;
		worker->result = worker->work(&worker->arena, worker->arguments);
		worker->result = noted_failure ?: worker->result;
		pthread_mutex_lock(&lock);
		if (worker->abandoned)
			break;
		worker->work = NULL;
		pthread_mutex_unlock(&lock);
		pthread_cond_signal(&worker->changed);
		pthread_mutex_lock(&lock);
	}
	*stuck_slot(worker) = NULL;
	pthread_mutex_unlock(&lock);
	if (worker->work == open_regular)
		closep(&worker->result);
	arena_free(&worker->arena);
	free(worker->arguments);
	free(worker);
	return NULL;
}

static int start_worker(void)
{
	struct worker *worker = must(calloc(1, sizeof(*worker)));
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int r;

	sigfillset(&all);
	/* If SIGSEGV were blocked, a fault would kill the process without running our handler. */
	sigdelset(&all, SIGSEGV);
	pthread_cond_init(&worker->changed, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, WORKER_STACK);
	pthread_attr_setsigmask_np(&attributes, &all);
	r = pthread_create(&thread, &attributes, serve, worker);
	pthread_attr_destroy(&attributes);
	if (r)
		free(worker);
	else
		current = worker;
	return -r;
}

/* On an overloaded host a worker is slow without being stuck. */
static bool is_busy(const struct worker *worker)
{
	cleanup(arena_free) struct arena arena = {};
	char *text, *name_end;

	if (file_read(&arena, arena_printf(&arena, "/proc/self/task/%d/stat", worker->tid), 4096, &text,
	              NULL) < 0)
		return true;
	name_end = strrchr(text, ')');
	return name_end && strncmp(name_end, ") R", 3) == 0;
}

static bool await_worker(struct worker *worker, int rounds_asleep)
{
	int asleep = 0;

	/* Give up only after seeing the worker asleep several times in a row, since a busy worker also
	 * sleeps now and then. */
	for (int round = 0; round < MOST_ROUNDS_WHILE_BUSY && asleep < rounds_asleep; round++) {
		nsec_t deadline = clock_now() + ROUND;
		struct timespec until = {deadline / SECOND, deadline % SECOND};
		bool busy;

		while (worker->work &&
		       !pthread_cond_clockwait(&worker->changed, &lock, CLOCK_MONOTONIC, &until))
			;
		if (!worker->work)
			return true;
		pthread_mutex_unlock(&lock);
		busy = is_busy(worker);
		pthread_mutex_lock(&lock);
		asleep = busy ? 0 : asleep + 1;
	}
	return !worker->work;
}

static int run_locked(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep,
                      nsec_t patience)
{
	struct worker **slot = stuck_slot(NULL), *worker;

	for (size_t i = 0; i < ARRAY_SIZE(stuck); i++)
		if (stuck[i] && stuck[i]->pid == pid)
			return -ETIMEDOUT;
	if (!slot || (!current && start_worker() < 0))
		return -EAGAIN;
	worker = current;
	worker->pid = pid;
	worker->work = work;
	worker->arguments = memcpy(must(malloc(size)), arguments, size);
	pthread_cond_signal(&worker->changed);
	if (!await_worker(worker, (int)(patience / ROUND))) {
		worker->abandoned = true;
		*slot = take(current);
		return -ETIMEDOUT;
	}
	memcpy(arguments, worker->arguments, size);
	free(take(worker->arguments));
	arena_adopt(keep, &worker->arena);
	return worker->result;
}

int guard_run_patiently(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep,
                        nsec_t patience)
{
	int r, callers_errno = errno;

	pthread_mutex_lock(&lock);
	r = run_locked(pid, work, arguments, size, keep, patience);
	pthread_mutex_unlock(&lock);
	timeouts += r == -ETIMEDOUT;
	/* Older kernels fail with EACCES on a /proc link whose process was reaped after the lookup. */
	if (r == -EACCES && pid > 0 && getpgid(pid) < 0 && errno == ESRCH)
		r = -ESRCH;
	errno = callers_errno;
	return r;
}

int guard_run(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep)
{
	return guard_run_patiently(pid, work, arguments, size, keep, 2 * ROUND);
}

int guard_run_optional(int pid, guarded_work work, void *arguments, size_t size, struct arena *keep,
                       nsec_t patience)
{
	int r = guard_run_patiently(pid, work, arguments, size, keep, patience);

	timeouts -= r == -ETIMEDOUT;
	return r;
}

void guard_note_failure(int error)
{
	noted_failure = error;
}

unsigned guard_timeouts(void)
{
	return timeouts;
}

int guard_open(int pid, const char *path, const char *root)
{
	cleanup(arena_free) struct arena arena = {};
	struct opening opening;

	if (snprintf(opening.path, sizeof(opening.path), "%s", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	snprintf(opening.root, sizeof(opening.root), "%s", root ?: "");
	return guard_run(pid, open_regular, &opening, sizeof(opening), &arena);
}
