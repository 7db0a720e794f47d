/* A parallel region, a fork, and another region in the child, which waits for workers that it does not
 * have. With the argument "no-fork" the workers are just idle. Compile with -fopenmp. */
#include "program.h"

static NAMED void work_in_parallel(void)
{
	static int done;

#pragma omp parallel num_threads(3)
	__sync_fetch_and_add(&done, 1);
	must(done);
}

int main(int argc, char **argv)
{
	work_in_parallel();
	if (argc > 1 && mode_is(argv, "no-fork"))
		idle(NULL);
	if (in_new_child()) {
		work_in_parallel();
		_exit(0);
	}
	return reap();
}
