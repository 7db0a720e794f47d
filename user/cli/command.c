#include "cli/command.h"

#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"

#define GRACE (2 * SECOND)
#define STEP (10 * MSEC)

int command_start(struct child *child, char **argv, bool stdout_to_stderr)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int r;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	posix_spawn_file_actions_init(&actions);
	if (stdout_to_stderr)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	r = posix_spawnp(&child->pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return r ? log_errno(r, "cannot run %s", argv[0]) : 0;
}

bool command_reap(struct child *child)
{
	int status, pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == child->pid)
			*child = (struct child){0, WIFEXITED(status) ? WEXITSTATUS(status)
			                                             : 128 + WTERMSIG(status)};
	return pid == 0;
}

/* Also sends SIGCONT, since a stopped process acts on no signal but SIGKILL until it is continued. */
static void signal_descendants(struct scanner *scanner, int signal)
{
	const struct snapshot *snapshot = &scanner->snapshot;

	scanner_begin(scanner, clock_now() + GRACE);
	vec_foreach(process, &snapshot->processes) {
		const struct process *ancestor = process;

		for (size_t i = 0; ancestor && ancestor->parent != getpid() && i < snapshot->processes.count;
		     i++)
			ancestor = snapshot_find_process(snapshot, ancestor->parent);
		if (ancestor && ancestor->parent == getpid() && kill(process->pid, signal) == 0)
			kill(process->pid, SIGCONT);
	}
}

void command_end(struct child *child, struct scanner *scanner)
{
	nsec_t patience = clock_now() + GRACE;

	signal_descendants(scanner, SIGTERM);
	while (command_reap(child) && clock_now() < patience + GRACE) {
		if (clock_now() > patience)
			signal_descendants(scanner, SIGKILL);
		clock_sleep(STEP);
	}
}
