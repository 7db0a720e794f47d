#include "audit/shell/shell_branches.h"

#include "systemd/unit_name.h"

struct branches branches_begin(const struct shell *shell)
{
	return (struct branches){fork_begin(&shell->variables), .flow = FLOW_EXIT, .was_ready = shell->ready,
	                         .printed = shell->context.output ? shell->context.output->count : 0};
}

void branches_close(struct shell *shell, struct branches *branches, enum status status)
{
	shell_spend(shell, 4 * (shell->variables.trail.count - branches->fork.mark));
	fork_close_branch(&shell->variables, &branches->fork, shell->flow != FLOW_EXIT);
	branches->status = !branches->count++ || branches->status == status ? status : STATUS_UNKNOWN;
	branches->flow = MIN(branches->flow, shell->flow);
	/* READY=1 on any branch counts: scripts commonly send it only if $NOTIFY_SOCKET
	 * is set, which it is. */
	branches->any_ready |= shell->ready;
	shell->possible_flows |= 1U << shell->flow;
	shell->flow = FLOW_NEXT;
	shell->ready = branches->was_ready;
}

enum status branches_join(struct shell *shell, struct branches *branches)
{
	string_vec *output = shell->context.output;

	fork_join(&shell->variables, &branches->fork);
	shell->flow = branches->flow;
	shell->ready = branches->any_ready;
	if (output && branches->count > 1 && output->count > branches->printed) {
		output->count = branches->printed;
		shell_print(shell, UNKNOWN_TEXT);
	}
	return branches->status;
}
