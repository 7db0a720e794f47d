/* Two threads deadlock on two mutexes. When the gate opens, main unlocks one that it does not own, as
 * glibc allows, and the process lives on. */
#include "program.h"

static pthread_mutex_t mutexes[2];

static void *take_both(void *first)
{
	pthread_mutex_t *other = first == mutexes ? mutexes + 1 : mutexes;

	pthread_mutex_lock(first);
	meet();
	pthread_mutex_lock(other);
	pthread_mutex_unlock(other);
	pthread_mutex_unlock(first);
	return NULL;
}

int main(void)
{
	pthread_t one = start_thread(take_both, &mutexes[0]), two = start_thread(take_both, &mutexes[1]);

	wait_for_gate();
	pthread_mutex_unlock(&mutexes[0]);
	pthread_join(one, NULL);
	pthread_join(two, NULL);
	idle(NULL);
}
