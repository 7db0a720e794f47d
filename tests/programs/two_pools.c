/* Two pools of threads, started in turn, whose stacks have the same shape and differ in one return address.
 */
#include "program.h"

static volatile int served;

static NAMED void rest(void)
{
	served += pause();
}

static NAMED void *serve_many(void *unused)
{
	rest();
	served += 1;
	return unused;
}

static NAMED void *serve_few(void *unused)
{
	rest();
	served += 2;
	return unused;
}

int main(void)
{
	for (int i = 0; i < 200; i++)
		start_thread(i % 4 ? serve_many : serve_few, NULL);
	return pause();
}
