#include "engine/watch/lasting_hang.h"

#include <signal.h>

#include "model/process_facts.h"

/* Without BPF a timer's time cannot be read, and an alarm shows only by its handler. */
static bool may_have_timer(const struct snapshot *snapshot, const struct process *process)
{
	return process_has_timers(process) || process->signals.of_timers.count ||
	       (!snapshot->has_bpf && signals_catch(&process->signals, SIGALRM));
}

static bool timer_may_end(const struct snapshot *snapshot, const struct finding *finding)
{
	vec_foreach(pid, &finding->pids) {
		const struct process *process = snapshot_find_process(snapshot, *pid);

		if (process && process->in_scope && may_have_timer(snapshot, process))
			return true;
	}
	return false;
}

bool is_lasting_hang(const struct snapshot *snapshot, const struct finding *finding)
{
	/* There is nothing to unblock in a leaked lock that nobody waits for yet. */
	if (finding_kinds[finding->kind].timing != AGE_AND_END || !*finding->unblock ||
	    finding->ends == ENDS_TIMEOUT)
		return false;
	/* A timer whose effect is unknown gets --min-age to show it. */
	return finding->ends == ENDS_NEVER || !timer_may_end(snapshot, finding) ||
	       finding->since <= snapshot->origin.now - snapshot->min_age;
}
