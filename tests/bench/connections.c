/* usage: connections CONNECTIONS THREADS
 * Makes that many idle TCP connections on loopback. A thread reads from each of the first THREADS, at the
 * server's end. The work is shared among servers, so that none needs many descriptors, and each has a child
 * that holds the clients' ends and sleeps. */
#include <netinet/in.h>
#include <sys/socket.h>

#include "program.h"

enum {
	PER_SERVER = 1000,
	STACK_SIZE = 65536
};

static void *receive(void *fd)
{
	recv((int)(long)fd, &(char){0}, 1, 0);
	return NULL;
}

static void serve(int connections, int threads, int started)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	pthread_attr_t small;

	must(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, PER_SERVER));
	must(!getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}));
	if (in_new_child()) {
		close(started);
		for (int i = 0; i < connections; i++)
			must(!connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address,
			              sizeof(address)));
		for (;;)
			sleep(3600);
	}
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (int i = 0; i < connections; i++) {
		long fd = accept(listener, NULL, NULL);

		must(fd >= 0 &&
		     (i >= threads || !pthread_create(&(pthread_t){0}, &small, receive, (void *)fd)));
	}
	close(started);
	accept(listener, NULL, NULL);
}

int main(int argc, char **argv)
{
	int connections = number_argument(argc, argv, 1, 1), threads = number_argument(argc, argv, 2, 1);
	int started[2];

	must(!pipe(started));
	for (; connections > 0; connections -= PER_SERVER, threads -= PER_SERVER)
		if (in_new_child())
			serve(connections < PER_SERVER ? connections : PER_SERVER, threads, started[1]);
	close(started[1]);
	drain_pipe(started[0]);
	say("connected\n");
	idle(NULL);
}
