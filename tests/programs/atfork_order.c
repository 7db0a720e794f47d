/* Fork's prepare handlers take B and then A, while a thread takes A and then B. */
#include "program.h"

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;

static NAMED void prepare_a(void)
{
	meet();
	must(!pthread_mutex_lock(&a));
}

static void prepare_b(void)
{
	pthread_mutex_lock(&b);
}

static void *take_a_then_b(void *unused)
{
	pthread_mutex_lock(&a);
	meet();
	pthread_mutex_lock(&b);
	return unused;
}

int main(void)
{
	/* They run last to first. */
	pthread_atfork(prepare_a, NULL, NULL);
	pthread_atfork(prepare_b, NULL, NULL);
	start_thread(take_a_then_b, NULL);
	fork_and_reap(NULL);
	return 0;
}
