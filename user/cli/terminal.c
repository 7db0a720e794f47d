#include "cli/terminal.h"

#include <fcntl.h>
#include <signal.h>

#include "base/base.h"

/* Job control does not apply to a terminal that is not our controlling one. */
static bool is_ours(int fd)
{
	int foreground = tcgetpgrp(fd);

	return foreground < 0 || foreground == getpgrp();
}

void terminal_remember(struct terminal *terminal)
{
	int fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	for (int stream = STDIN_FILENO; fd < 0 && stream <= STDERR_FILENO; stream++)
		if (isatty(stream))
			fd = stream;
	terminal->fd = fd >= 0 && is_ours(fd) && tcgetattr(fd, &terminal->modes) == 0 ? fd : -1;
}

/* A command with job control of its own, such as a shell, leaves the foreground to a group that is gone. */
static void take_back_foreground(int fd)
{
	int foreground = tcgetpgrp(fd);
	sigset_t stop, before;

	if (foreground <= 0 || killpg(foreground, 0) == 0 || errno != ESRCH)
		return;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &stop, &before);
	tcsetpgrp(fd, getpgrp());
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void terminal_restore(const struct terminal *terminal)
{
	if (terminal->fd < 0)
		return;
	take_back_foreground(terminal->fd);
	if (is_ours(terminal->fd))
		tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
}
