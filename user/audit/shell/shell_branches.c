#include "audit/shell/shell_branches.h"

struct branches branches_begin(const struct shell *shell)
{
	return (struct branches){fork_begin(&shell->variables), .was_ready = shell->ready,
	                         .printed = shell->context.output ? shell->context.output->count : 0};
}

static void add_state(struct shell *shell, struct branches *branches, enum status status)
{
	branches->status = !branches->fork.branches || branches->status == status ? status : STATUS_UNKNOWN;
	fork_add_branch(&shell->variables, &branches->fork);
	/* READY=1 counts if any path that gets here has sent it: scripts commonly send it under a condition
	 * that holds under systemd. */
	branches->any_ready |= shell->ready;
}

void branches_close(struct shell *shell, struct branches *branches, enum status status)
{
	branches->count++;
	if (!shell->jumped) {
		shell_spend(shell, 4 * (shell->variables.trail.count - branches->fork.mark));
		add_state(shell, branches, status);
	}
	variables_undo(&shell->variables, branches->fork.mark);
	shell->jumped = false;
	shell->ready = branches->was_ready;
}

void branches_blur_output(struct shell *shell, const struct branches *branches)
{
	string_vec *output = shell->context.output;

	if (output && output->count > branches->printed) {
		output->count = branches->printed;
		shell_print(shell, UNKNOWN_TEXT);
	}
}

enum status branches_join(struct shell *shell, struct branches *branches)
{
	fork_join(&shell->variables, &branches->fork);
	if (shell->variables.lost_reference)
		shell_gap(shell, NULL, "which variable a `declare -n` refers to cannot be worked out");
	shell->variables.lost_reference = false;
	shell->jumped = !branches->fork.branches;
	shell->ready = branches->any_ready;
	if (branches->count > 1)
		branches_blur_output(shell, branches);
	return branches->status;
}

enum status shell_run_perhaps(struct shell *shell, const struct shell_node *node, enum status if_skipped)
{
	struct branches branches = branches_begin(shell);

	branches_close(shell, &branches, shell_run(shell, node));
	branches_close(shell, &branches, if_skipped);
	return branches_join(shell, &branches);
}

void landing_open(struct shell *shell, struct landing *landing, enum jump jump)
{
	*landing = (struct landing){branches_begin(shell), jump, shell->depth, shell->process.landings[jump]};
	shell->process.landings[jump] = landing;
}

void landing_arrive(struct shell *shell, struct landing *landing, enum status status)
{
	landing->arrivals.count++;
	if (shell_spend(shell, 1 + (shell->variables.trail.count - landing->arrivals.fork.mark) / 2))
		add_state(shell, &landing->arrivals, status);
}

enum status landing_close(struct shell *shell, struct landing *landing, enum status status)
{
	shell->process.landings[landing->jump] = landing->outer;
	if (!landing->arrivals.count)
		return status;
	if (!shell->jumped)
		landing_arrive(shell, landing, status);
	variables_undo(&shell->variables, landing->arrivals.fork.mark);
	return branches_join(shell, &landing->arrivals);
}
