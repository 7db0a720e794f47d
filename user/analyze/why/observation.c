#include "analyze/why/observation.h"

static void ask(struct analysis *analysis, struct table *asked, const struct process *process)
{
	if (!table_get_number(asked, process->pid))
		analysis_has(analysis, process->activities.fact,
		             (struct need){NEED_ACTIVITIES, .pid = process->pid});
	table_set_number(analysis->arena, asked, process->pid, asked);
}

/* A heartbeat beside a thread that is plainly held up tells nothing new. On a whole host, most threads that
 * wake often are such heartbeats. */
static bool may_be_the_hang(struct inquiry *inquiry, const struct trail *trail, bool hang_is_known)
{
	const struct trail *heaviest = trail_of_process(inquiry, trail->process, NULL);

	if (heaviest->weight >= WEIGHT_NO_WAKER && heaviest != trail)
		return false;
	return trail->state == STATE_RUNNING || trail->thread->tid == trail->process->pid ||
	       (inquiry->analysis->snapshot->scoped && !hang_is_known);
}

void observation_ask(struct inquiry *inquiry)
{
	struct analysis *analysis = inquiry->analysis;
	struct table asked = {}, passed = {};
	bool hang_is_known = false;

	if (!analysis->snapshot->observe || analysis->conclusion->needs.count)
		return;
	vec_foreach(trail, &inquiry->answered)
		hang_is_known |= (*trail)->weight >= WEIGHT_HELD;
	vec_foreach(start, &inquiry->answered) {
		if ((*start)->is_worth_observing && may_be_the_hang(inquiry, *start, hang_is_known))
			ask(analysis, &asked, (*start)->process);
		for (const struct trail *trail = (*start)->state == STATE_IDLE ? NULL : (*start)->next;
		     trail && !table_get_number(&passed, trail->thread->tid); trail = trail->next) {
			table_set_number(inquiry->arena, &passed, trail->thread->tid, &passed);
			if (trail->is_worth_observing)
				ask(analysis, &asked, trail->process);
		}
	}
}
