/* usage: run_many RUNS REPORT PROGRAM [ARGUMENT...]
 * Runs a program again and again, and leaves behind each run that does not end. Then it writes their pids
 * to REPORT, a line each, and keeps them alive until the gate opens. */
#include "program.h"

#include <limits.h>

enum {
	MOST_LEFT = 4096,
	PATIENCE_MS = 100,
	LAST_PATIENCE_MS = 2000
};

static sigset_t child_signal;

static bool ends_within(pid_t pid, int milliseconds)
{
	struct timespec patience = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
	int status;

	while (waitpid(pid, &status, WNOHANG) != pid)
		if (sigtimedwait(&child_signal, NULL, &patience) < 0)
			return false;
	/* The race can also crash a run, untraced too. A misplaced probe would give SIGTRAP or SIGILL. */
	must(status == 0 || WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGABRT);
	return true;
}

/* A run that was only slow gets a last chance, and is taken off the list. */
static void write_report(const char *path, pid_t *left, int count)
{
	char draft[PATH_MAX];
	int patience = LAST_PATIENCE_MS;
	FILE *report;

	snprintf(draft, sizeof(draft), "%s.part", path);
	report = fopen(draft, "w");
	must(report);
	for (int i = 0; i < count; i++) {
		if (ends_within(left[i], patience)) {
			left[i] = 0;
			continue;
		}
		fprintf(report, "%d\n", left[i]);
		patience = 0;
	}
	must(!fclose(report) && !rename(draft, path));
}

int main(int argc, char **argv)
{
	static pid_t left[MOST_LEFT];
	int count = 0;

	must(argc > 3);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, NULL);
	for (int runs = number_argument(argc, argv, 1, 0); runs > 0; runs--) {
		pid_t pid = fork();

		must(pid >= 0 && count < MOST_LEFT);
		if (!pid)
			must(!execv(argv[3], argv + 3));
		if (!ends_within(pid, PATIENCE_MS))
			left[count++] = pid;
	}
	write_report(argv[2], left, count);
	wait_for_gate();
	for (int i = 0; i < count; i++)
		if (left[i] && !kill(left[i], SIGKILL))
			waitpid(left[i], NULL, 0);
	return 0;
}
