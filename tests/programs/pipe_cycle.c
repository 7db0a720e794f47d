/* A parent and its child deadlock over pipes.
 *
 *   both-read   each reads what the other has not written yet
 *   both-write  each fills a pipe that the other reads only afterwards
 *   unread      the parent waits for the child before it reads the child's output
 *   unclosed    the child reads to the end, and the parent waits for it with the write end open
 *   epoll       as both-read, but the parent waits in epoll_wait
 *   splice      as both-read, but each splices its input to its output */
#include "program.h"

#include <sys/epoll.h>

static int poll_input(int input)
{
	struct epoll_event event = {.events = EPOLLIN};
	int poller = epoll_create1(0);

	return epoll_ctl(poller, EPOLL_CTL_ADD, input, &event) || epoll_wait(poller, &event, 1, -1) != 1;
}

static int child(char **argv, int input, int output)
{
	if (mode_is(argv, "both-write") || mode_is(argv, "unread"))
		fill_pipe(output);
	else if (mode_is(argv, "splice"))
		return splice(input, NULL, output, NULL, 1, 0) < 0;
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
	if (mode_is(argv, "epoll"))
		must(!poll_input(up[0]));
	if (mode_is(argv, "splice"))
		must(splice(up[0], NULL, down[1], NULL, 1, 0) >= 0);
	if (mode_is(argv, "both-write"))
		fill_pipe(down[1]);
	return reap();
}
