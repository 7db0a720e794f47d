#include "cli/command.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "base/log.h"

static sigset_t given_mask;
static struct sigaction given_actions[NSIG];

int command_start(struct process_tree *tree, char **argv, bool stdout_to_stderr)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int r;

	process_tree_open(tree);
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
	r = posix_spawnp(&tree->command, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return r ? log_errno(r, "cannot run %s", argv[0]) : 0;
}

void command_remember_signals(void)
{
	sigprocmask(SIG_BLOCK, NULL, &given_mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &given_actions[number]);
}

static void become_command(char **argv, const int *gate)
{
	char byte;
	int error;

	for (int number = 1; number < NSIG; number++)
		sigaction(number, &given_actions[number], NULL);
	sigprocmask(SIG_SETMASK, &given_mask, NULL);
	if (gate) {
		close(gate[1]);
		(void)!read(gate[0], &byte, 1);
	}
	execvp(argv[0], argv);
	error = errno;
	log_errno(error, "cannot run %s", argv[0]);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

int command_fork(struct process_tree *tree, char **argv, int *ret_gate)
{
	int gate[2];

	process_tree_open(tree);
	if ((ret_gate && pipe2(gate, O_CLOEXEC) < 0) || (tree->command = fork()) < 0)
		return log_errno(errno, "cannot start %s", argv[0]);
	if (!tree->command)
		become_command(argv, ret_gate ? gate : NULL);
	if (ret_gate) {
		close(gate[0]);
		*ret_gate = gate[1];
	}
	return 0;
}
