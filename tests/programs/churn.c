/* Healthy, and never the same twice: children queue threads on a mutex, and a moment later exit or exec
 * from under whoever is looking at them. */
#include "program.h"

enum {
	CHILDREN = 4,
	LONGEST_LIFE_US = 20000
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *queue_up(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

static void live_briefly(const char *program, unsigned turn)
{
	pthread_mutex_lock(&mutex);
	start_thread(queue_up, NULL);
	start_thread(queue_up, NULL);
	usleep(turn * 7919 % LONGEST_LIFE_US);
	if (turn % 2)
		execl(program, program, "again", NULL);
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		live_briefly(argv[0], 2 * getpid());
	say("churning\n");
	for (unsigned turn = 0;; turn++) {
		if (turn >= CHILDREN)
			must(!reap());
		if (in_new_child())
			live_briefly(argv[0], turn);
	}
}
