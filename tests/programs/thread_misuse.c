/* thread_misuse MODE: the main thread hangs by one common mistake, for which the usual advice is wrong.
 *
 *   barrier   one of a barrier's three threads never arrives
 *   destroy   it destroys a condition variable that a worker still waits on
 *   close     it closes the socket that a worker reads, and joins that worker
 *   spin      it takes a spin lock that a worker has kept */
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "program.h"

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t tasks = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t round_end;
static pthread_spinlock_t spin;
static int sockets[2];

static void *work(void *mode)
{
	char byte;

	if (strcmp(mode, "barrier") == 0)
		pthread_barrier_wait(&round_end);
	if (strcmp(mode, "close") == 0)
		recv(sockets[0], &byte, 1, 0);
	if (strcmp(mode, "spin") == 0)
		pthread_spin_lock(&spin);
	pthread_mutex_lock(&guard);
	pthread_cond_wait(&tasks, &guard);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	if (argc != 2 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) < 0)
		return 2;
	pthread_barrier_init(&round_end, NULL, 3);
	pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
	pthread_create(&worker, NULL, work, argv[1]);
	wait_for_gate();
	if (strcmp(argv[1], "barrier") == 0)
		pthread_barrier_wait(&round_end);
	if (strcmp(argv[1], "destroy") == 0)
		pthread_cond_destroy(&tasks);
	if (strcmp(argv[1], "spin") == 0)
		pthread_spin_lock(&spin);
	close(sockets[0]);
	return pthread_join(worker, NULL);
}
