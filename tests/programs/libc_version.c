/* Prints the version of the libc that it runs on. Ending a thread this way needs a libgcc_s that fits. */
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>

static void *leave(void *argument)
{
	pthread_exit(argument);
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, leave, NULL) || pthread_join(thread, NULL))
		return 1;
	puts(gnu_get_libc_version());
	return 0;
}
