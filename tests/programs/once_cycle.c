/* A one-time initialiser needs its own result. With the argument "forked" that happens in a child, where
 * glibc mixes the count of forks into the word. */
#include "program.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;

static NAMED void initialise(void)
{
	must(!pthread_once(&once, initialise));
}

int main(int argc, char **argv)
{
	if (argc > 1 && mode_is(argv, "forked") && !in_new_child())
		return reap();
	initialise();
	return 0;
}
