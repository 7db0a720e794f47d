/* A one-time initialiser needs its own result. */
#include "program.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;

static NAMED void initialise(void)
{
	must(!pthread_once(&once, initialise));
}

int main(void)
{
	initialise();
	return 0;
}
