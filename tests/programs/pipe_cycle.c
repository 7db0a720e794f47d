/* A parent and its child deadlock over pipes.
 *
 *   both-read   each reads what the other has not written yet
 *   both-write  each fills a pipe that the other reads only afterwards
 *   unread      the parent waits for the child before it reads the child's output
 *   unclosed    the child reads to the end, and the parent waits for it with the write end open */
#include "program.h"

static int child(char **argv, int input, int output)
{
	if (mode_is(argv, "both-write") || mode_is(argv, "unread"))
		fill_pipe(output);
	else
		drain_pipe(input);
	return 0;
}

int main(int argc, char **argv)
{
	int down[2], up[2];

	must(argc == 2 && !pipe(down) && !pipe(up));
	if (in_new_child()) {
		close(down[1]);
		close(up[0]);
		return child(argv, down[0], up[1]);
	}
	close(down[0]);
	close(up[1]);
	if (mode_is(argv, "both-read"))
		drain_pipe(up[0]);
	if (mode_is(argv, "both-write"))
		fill_pipe(down[1]);
	return reap();
}
