/* Two threads take two priority-inheriting mutexes in opposite orders. The kernel refuses
 * the last request. */
#include "program.h"

static pthread_mutex_t a, b;

static NAMED void *take_b_then_a(void *unused)
{
	pthread_mutex_lock(&b);
	meet();
	pthread_mutex_lock(&a);
	return unused;
}

int main(void)
{
	pthread_mutexattr_t inheriting;

	must(!pthread_mutexattr_init(&inheriting) &&
	     !pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT) &&
	     !pthread_mutex_init(&a, &inheriting) && !pthread_mutex_init(&b, &inheriting));
	pthread_mutex_lock(&a);
	start_thread(take_b_then_a, NULL);
	meet();
	must(!pthread_mutex_lock(&b));
	return 0;
}
