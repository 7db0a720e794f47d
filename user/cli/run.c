/* The main thread of `run`. It reaps, passes signals on and ends the tree. Once the command has started it
 * allocates nothing and never blocks for long, whatever becomes of the lookout. */
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/lookout.h"
#include "cli/signal_relay.h"

/* A read that blocks is abandoned after about a second, so a scan can overrun --timeout by a little. */
#define OVERRUN (3 * SECOND)
/* How long the report may take before the tree is ended all the same, and then how much longer. */
#define PATIENCE_BEFORE_ENDING SECOND
#define PATIENCE_AFTER_ENDING (5 * SECOND)

struct run {
	struct process_tree tree;
	struct lookout lookout;
};

/* Otherwise a file that we open would take the stream's number. The command still finds the stream closed. */
static void fill_closed_streams(void)
{
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

/* Avoids stdio, whose lock the lookout may hold, and drops the line if stderr is stalled. */
static void warn(const char *line)
{
	struct pollfd errors = {STDERR_FILENO, POLLOUT, 0};

	if (poll(&errors, 1, 0) > 0)
		(void)!write(STDERR_FILENO, line, strlen(line));
}

/* Returns whether the lookout has reached that stage, or a later one. */
static bool await_stage(struct run *run, enum lookout_stage stage, nsec_t until)
{
	while (run->lookout.stage < stage && clock_now() < until) {
		signal_relay_await(&run->tree, until);
		process_tree_reap(&run->tree);
	}
	return run->lookout.stage >= stage;
}

static enum outcome await_outcome(struct run *run)
{
	struct lookout *lookout = &run->lookout;

	for (;;) {
		process_tree_reap(&run->tree);
		if (!run->tree.command)
			return lookout_decide(lookout, OUTCOME_EXITED);
		if (lookout->outcome || clock_now() >= lookout->deadline)
			return lookout_decide(lookout, OUTCOME_OVERDUE);
		signal_relay_await(&run->tree, lookout->deadline);
	}
}

static int exit_as_command(const struct process_tree *tree)
{
	if (WIFSIGNALED(tree->status))
		signal_relay_die(WTERMSIG(tree->status));
	return process_tree_status(tree);
}

static int end_tree(struct run *run)
{
	struct lookout *lookout = &run->lookout;
	bool has_ended;

	if (await_stage(run, LOOKOUT_REPORTING, clock_now() + lookout->settings.timeout + OVERRUN))
		await_stage(run, LOOKOUT_DONE, clock_now() + PATIENCE_BEFORE_ENDING);
	has_ended = process_tree_end(&run->tree);
	terminal_restore(&lookout->terminal);
	if (lookout->stage == LOOKOUT_REPORTING)
		await_stage(run, LOOKOUT_DONE, clock_now() + PATIENCE_AFTER_ENDING);
	else if (lookout->stage != LOOKOUT_DONE)
		warn("hangsnoop: ended the command, but could not examine it\n");
	if (!has_ended)
		warn("hangsnoop: some of the command's processes are left: they are another user's, or stuck "
		     "in the kernel\n");
	return EXIT_ENDED;
}

static int prepare(struct lookout *lookout, const struct options *options)
{
	cleanup(arena_free) struct arena arena = {};
	const char *path = options->report.accept_file;
	const char *problem = path ? accept_load(&lookout->accepted, path, &arena) : NULL;

	lookout->options = options;
	lookout->settings = options->settings;
	lookout->deadline = options->deadline ? clock_now() + options->deadline : INT64_MAX;
	terminal_remember(&lookout->terminal);
	return problem ? log_error(EINVAL, "%s", problem) : 0;
}

static int start(struct run *run, const struct options *options)
{
	struct lookout *lookout = &run->lookout;
	/* Uprobes must be in place before the command runs. */
	bool holds_back = options->settings.probes == PROBES_ALL;
	cleanup(closep) int gate = -1;
	int r;

	signal_relay_open();
	r = command_fork(&run->tree, options->command, holds_back ? &gate : NULL);
	if (r < 0)
		return r;
	lookout->settings.command = run->tree.command;
	memcpy(lookout->strangers, run->tree.strangers, sizeof(lookout->strangers));
	lookout->settings.strangers = (int_vec){lookout->strangers, .count = run->tree.stranger_count};
	/* The command can stop our whole group, as by reading the terminal from the background. */
	if (options->deadline)
		signal_relay_continue_at(lookout->deadline);
	lookout_start(lookout);
	if (holds_back)
		await_stage(run, LOOKOUT_SCANNING,
		            MIN(lookout->deadline, clock_now() + options->settings.timeout));
	return 0;
}

int run_run(const struct options *options)
{
	static struct run run;

	fill_closed_streams();
	if (prepare(&run.lookout, options) < 0 || start(&run, options) < 0)
		_exit(EXIT_RUN_FAILED);
	/* exit() would run the libraries' destructors under the lookout's feet. */
	_exit(await_outcome(&run) == OUTCOME_EXITED ? exit_as_command(&run.tree) : end_tree(&run));
}
