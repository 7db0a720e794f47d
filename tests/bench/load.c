/* usage: load MILLISECONDS [KIND]
 * Repeats one kind of work for that long, and prints "took" and the nanoseconds that one step took. Without a
 * KIND it does so for each line of its input. */
#include "program.h"

#include <time.h>

enum {
	WARM_UP_MS = 50,
	MOST_THREADS = 4,
	LIVE_BLOCKS = 64
};

struct kind {
	const char *name;
	void (*step)(void);
	int threads;
	int steps_per_batch; /* so that reading the clock costs nothing in comparison */
};

static const char *self;
static int64_t deadline;
static long steps;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void step_fork(void)
{
	fork_and_reap(NULL);
}

static void step_exec(void)
{
	if (in_new_child())
		must(!execl(self, self, (char *)NULL));
	must(!reap());
}

static void step_malloc(void)
{
	static __thread void *volatile blocks[LIVE_BLOCKS];
	static __thread unsigned seed;
	int slot = rand_r(&seed) % LIVE_BLOCKS;

	free(blocks[slot]);
	blocks[slot] = malloc(16 + rand_r(&seed) % 4096);
}

static void step_mutex(void)
{
	static __thread pthread_mutex_t outer, inner;

	pthread_mutex_lock(&outer);
	pthread_mutex_lock(&inner);
	pthread_mutex_unlock(&inner);
	pthread_mutex_unlock(&outer);
}

static const struct kind kinds[] = {{"fork", step_fork, MOST_THREADS, 1},
                                    {"exec", step_exec, 1, 1},
                                    {"malloc", step_malloc, 2, 200},
                                    {"mutex", step_mutex, 2, 200},
                                    {NULL, NULL, 0, 0}};

static void *work(void *argument)
{
	const struct kind *kind = argument;
	long done = 0;

	for (; now() < deadline; done += kind->steps_per_batch)
		for (int i = 0; i < kind->steps_per_batch; i++)
			kind->step();
	__sync_fetch_and_add(&steps, done);
	return NULL;
}

static double time_a_step(const struct kind *kind, int64_t milliseconds)
{
	pthread_t threads[MOST_THREADS];
	int64_t began = now();

	steps = 0;
	deadline = began + milliseconds * 1000000;
	for (int i = 1; i < kind->threads; i++)
		threads[i] = start_thread(work, (void *)kind);
	work((void *)kind);
	for (int i = 1; i < kind->threads; i++)
		pthread_join(threads[i], NULL);
	return (double)(now() - began) / (double)steps;
}

static void measure(const char *name, int milliseconds)
{
	const struct kind *kind = kinds;

	while (kind->name && strcmp(kind->name, name) != 0)
		kind++;
	must(kind->name);
	time_a_step(kind, WARM_UP_MS);
	printf("took %f\n", time_a_step(kind, milliseconds));
	fflush(stdout);
}

int main(int argc, char **argv)
{
	int milliseconds = number_argument(argc, argv, 1, 0);
	char name[16];

	if (!milliseconds)
		return 0;
	self = argv[0];
	/* Like a server that has started its threads before it is looked at. */
	if (getenv("GATE"))
		start_thread(idle, NULL);
	say("started\n");
	wait_for_gate();
	if (argc > 2)
		measure(argv[2], milliseconds);
	while (argc <= 2 && scanf("%15s", name) == 1)
		measure(name, milliseconds);
	return 0;
}
