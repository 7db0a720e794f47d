/* usage: mutex_ring [RING [IDLE [QUEUED]]]
 * Each of RING threads (2) holds a mutex and wants the next one's. IDLE threads wait for work on a
 * condition variable, and QUEUED threads want the first mutex. Main joins a thread of the ring. */
#include "program.h"

enum {
	LARGEST_RING = 1024
};

static pthread_mutex_t mutexes[LARGEST_RING], pool_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t all_hold_one;
static int ring;

static NAMED void *take_two(void *first)
{
	pthread_mutex_t *own = first;

	pthread_mutex_lock(own);
	pthread_barrier_wait(&all_hold_one);
	pthread_mutex_lock(&mutexes[(own - mutexes + 1) % ring]);
	return NULL;
}

static NAMED void *queue_up(void *unused)
{
	pthread_mutex_lock(&mutexes[0]);
	return unused;
}

static NAMED void *wait_for_work(void *unused)
{
	pthread_mutex_lock(&pool_mutex);
	while (!pthread_cond_wait(&work, &pool_mutex))
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t first;

	ring = number_argument(argc, argv, 1, 2);
	must(ring > 0 && ring <= LARGEST_RING);
	for (int i = number_argument(argc, argv, 2, 0); i > 0; i--)
		start_thread(wait_for_work, NULL);
	wait_for_gate();

	pthread_barrier_init(&all_hold_one, NULL, ring + 1);
	first = start_thread(take_two, &mutexes[0]);
	for (int i = 1; i < ring; i++)
		start_thread(take_two, &mutexes[i]);
	pthread_barrier_wait(&all_hold_one);
	for (int i = number_argument(argc, argv, 3, 0); i > 0; i--)
		start_thread(queue_up, NULL);
	say("locked\n");
	return pthread_join(first, NULL);
}
