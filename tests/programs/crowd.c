/* usage: crowd SHAPE COUNT
 * One hang, or many, in something large. Each shape is described where it is built. */
#include "program.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
	LARGEST_CROWD = 100000,
	PAGE = 4096
};

static pthread_mutex_t mutexes[LARGEST_CROWD];
static pthread_barrier_t all_hold_one;
static const char *program;
static long count;

static void start_threads(void *(*run)(void *))
{
	must(!pthread_barrier_init(&all_hold_one, NULL, count));
	for (long i = 0; i < count; i++)
		start_thread(run, (void *)i);
}

static void *hold_and_want(long own, long wanted)
{
	pthread_mutex_lock(&mutexes[own]);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(&mutexes[wanted]);
	return NULL;
}

static void *want_previous(void *own)
{
	return hold_and_want((long)own, own ? (long)own - 1 : 1);
}

static void *want_next(void *own)
{
	return hold_and_want((long)own, ((long)own + 1) % count);
}

static void *want_first(void *own)
{
	return hold_and_want((long)own, !own);
}

static void *want_partner(void *own)
{
	return hold_and_want((long)own, (long)own ^ 1);
}

static void lock_twice(void)
{
	pthread_mutex_lock(mutexes);
	pthread_mutex_lock(mutexes);
}

/* A directory stream has a lock of libc's own, with no owner, just after its descriptor. */
static void *want_libc_lock(void *unused)
{
	DIR *folder = opendir("/");

	must(folder);
	((int *)folder)[1] = 1;
	return readdir(folder) ? unused : NULL;
}

static void *read_own_pipe(void *unused)
{
	int ends[2];

	must(!pipe(ends));
	drain_pipe(ends[0]);
	return unused;
}

static void *reap_any(void *unused)
{
	reap();
	return unused;
}

/* Each process reads from the one before, and the first is stuck. */
static void pipeline(void)
{
	for (long i = 0; i < count; i++) {
		int ends[2];

		must(!pipe(ends));
		if (in_new_child()) {
			close(ends[0]);
			i ? drain_pipe(STDIN_FILENO) : lock_twice();
			_exit(EXIT_BROKEN);
		}
		must(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
		close(ends[0]);
		close(ends[1]);
	}
	reap();
}

/* The parent waits for any of its children, and each is stuck by itself. */
static void brood(void)
{
	for (long i = 0; i < count; i++)
		if (in_new_child())
			lock_twice();
	reap();
}

/* Each process waits for its child. They exec, since a fork costs the kernel more with each generation. */
static void lineage(void)
{
	const char *below = getenv("BELOW") ?: "1";
	char fewer[24];

	snprintf(fewer, sizeof(fewer), "%ld", count - 1);
	if (in_new_child()) {
		execl(program, program, count > 1 ? "lineage" : "brood", count > 1 ? fewer : below, NULL);
		_exit(EXIT_BROKEN);
	}
	reap();
}

/* Healthy: each of COUNT threads waits for any of COUNT idle children. */
static void reapers(void)
{
	for (long i = 0; i < count; i++)
		if (in_new_child())
			idle(NULL);
	start_threads(reap_any);
}

/* Healthy: each worker reads its own pipe and, as in Python's multiprocessing, inherits the earlier ones. */
static void pool(void)
{
	for (long i = 0; i < count; i++) {
		int ends[2];

		must(!pipe(ends));
		if (in_new_child()) {
			close(ends[1]);
			drain_pipe(ends[0]);
			_exit(0);
		}
		close(ends[0]);
	}
}

/* It reads from a pipe whose write end it holds, COUNT times over. */
static void descriptors(void)
{
	int ends[2];

	must(!pipe(ends));
	for (long i = 1; i < count; i++)
		must(dup(ends[1]) >= 0);
	drain_pipe(ends[0]);
}

/* Neighbours that map the same page of a file are not merged. */
static void mappings(void)
{
	int fd = open(program, O_RDONLY);

	for (long i = 0; i < count; i++)
		must(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	lock_twice();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*in_each_thread)(void *);
		void (*build)(void);
	} shapes[] = {
		{"chain", want_previous},       {"ring", want_next},
		{"queue", want_first},          {"pairs", want_partner},
		{"libc-locks", want_libc_lock}, {"readers", read_own_pipe},
		{"pipeline", NULL, pipeline},   {"brood", NULL, brood},
		{"lineage", NULL, lineage},     {"reapers", NULL, reapers},
		{"pool", NULL, pool},           {"descriptors", NULL, descriptors},
		{"mappings", NULL, mappings},
	};
	struct rlimit files;

	program = argv[0];
	count = number_argument(argc, argv, 2, 0);
	must(count > 0 && count <= LARGEST_CROWD && !getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	must(!setrlimit(RLIMIT_NOFILE, &files));
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		if (mode_is(argv, shapes[i].name)) {
			shapes[i].build ? shapes[i].build() : start_threads(shapes[i].in_each_thread);
			idle(NULL);
		}
	return EXIT_BROKEN;
}
