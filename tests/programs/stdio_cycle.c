/* Two threads each lock one stream, and print to the other. */
#include "program.h"

static NAMED void *lock_and_print(void *own)
{
	flockfile(own);
	meet();
	fputs("never printed\n", own == stdout ? stderr : stdout);
	return NULL;
}

int main(void)
{
	start_thread(lock_and_print, stderr);
	lock_and_print(stdout);
	return 0;
}
