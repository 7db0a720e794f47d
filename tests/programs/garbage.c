/* usage: garbage SEED
 * Threads wait for mutexes that main holds. When the gate opens, main overwrites the mutexes and the
 * threads' stacks with noise, in which some words point back into the stacks or into code. */
#include "program.h"

enum {
	THREADS = 8,
	WORDS = SMALL_STACK / sizeof(uintptr_t),
	THREAD_BLOCK_WORDS = 320 /* at the top of a stack; the kernel reads the rseq area in it */
};

static pthread_mutex_t mutexes[THREADS];
static uintptr_t stacks[THREADS][WORDS] __attribute__((aligned(4096)));

static void *queue_up(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

static uintptr_t noise(const uintptr_t *stack)
{
	switch (random() % 4) {
	case 0:
		return (uintptr_t)&stack[random() % WORDS];
	case 1:
		return (uintptr_t)pthread_mutex_lock + random() % 4096;
	default:
		return (uintptr_t)random() << 33 ^ random();
	}
}

/* Leaves the lock word, so that only the rest tells that this is no mutex. */
static void scribble(pthread_mutex_t *mutex, uintptr_t *stack)
{
	for (size_t i = sizeof(int); i < sizeof(*mutex); i++)
		((unsigned char *)mutex)[i] = random() | 1;
	for (size_t i = 0; i < WORDS - THREAD_BLOCK_WORDS; i++)
		stack[i] = noise(stack);
}

int main(int argc, char **argv)
{
	srandom(number_argument(argc, argv, 1, 1));
	for (int i = 0; i < THREADS; i++) {
		pthread_attr_t attributes;
		pthread_t thread;

		pthread_mutex_lock(&mutexes[i]);
		pthread_attr_init(&attributes);
		pthread_attr_setstack(&attributes, stacks[i], sizeof(stacks[i]));
		must(!pthread_create(&thread, &attributes, queue_up, &mutexes[i]));
	}
	wait_for_gate();
	for (int i = 0; i < THREADS; i++)
		scribble(&mutexes[i], stacks[i]);
	idle(NULL);
}
