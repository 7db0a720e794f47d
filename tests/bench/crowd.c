/* usage: crowd PROCESSES
 * Forks that many children. Each locks a mutex twice, and so is a hang of its own. */
#include "program.h"

int main(int argc, char **argv)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	int started[2];

	must(!pipe(started));
	for (int i = number_argument(argc, argv, 1, 1); i > 0; i--)
		if (in_new_child()) {
			pthread_mutex_lock(&mutex);
			close(started[1]);
			pthread_mutex_lock(&mutex);
		}
	close(started[1]);
	drain_pipe(started[0]);
	say("locked\n");
	idle(NULL);
}
