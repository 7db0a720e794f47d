/* Says "ready" and idles. It can call malloc_trim unless built with -DNO_TRIM, and with an
 * argument it has. */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	(void)argv;
#ifndef NO_TRIM
	if (argc > 1)
		malloc_trim(0);
#endif
	puts("ready");
	fflush(stdout);
	pause();
	return argc;
}
