/* A thread loops on localtime_r, and main forks children that call it once, until one of them is born
 * with libc's time zone lock held. */
#include "program.h"

#include <time.h>

static NAMED void tell_time(void)
{
	time_t now = time(NULL);
	struct tm parts;

	must(localtime_r(&now, &parts));
}

static void *keep_telling_time(void *unused)
{
	for (;;)
		tell_time();
	return unused;
}

int main(void)
{
	tell_time();
	start_thread(keep_telling_time, NULL);
	do {
		if (in_new_child()) {
			tell_time();
			_exit(0);
		}
	} while (!reap());
	return 1;
}
