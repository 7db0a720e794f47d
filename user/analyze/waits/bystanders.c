#include "analyze/waits/bystanders.h"

#include "analyze/graph/language.h"
#include "analyze/waits/waits.h"

/* For a person who asks why, a cycle is the answer even while it is too young to be a finding. */
#define YOUNGEST_IF_ASKED (200 * MSEC)

/* Without BPF, a single scan knows only a lower bound of a wait's age. Such a wait counts as old enough here,
 * so that the scan goes on to watch it. */
bool wait_has_lasted(const struct analysis *analysis, const struct thread *thread)
{
	const struct snapshot *snapshot = analysis->snapshot;
	nsec_t age = snapshot->asked ? MIN(snapshot->min_age, YOUNGEST_IF_ASKED) : snapshot->min_age;

	return thread->since <= analysis->now - age || (thread->since_is_lower_bound && !snapshot->settle);
}

bool node_has_lasting_waiter(const struct analysis *analysis, const struct node *node)
{
	vec_foreach(waiter, &node->solved.waiters)
		if ((*waiter)->thread && wait_has_lasted(analysis, (*waiter)->thread))
			return true;
	return false;
}

bool node_is_backlog(const struct node *node)
{
	return node->type == NODE_FILE_LOCK ||
	       (node->awaited && node->awaited->for_writing && !node->awaited->for_hangup);
}

/* Large event loops and waits for a signal are how daemons idle, and the former are costly to read. */
bool thread_may_be_in_cycle(const struct analysis *analysis, const struct process *process,
                            const struct thread *thread)
{
	return thread_is_followed(process, thread) && thread->wait.kind != WAIT_EVENTS &&
	       thread->wait.kind != WAIT_SIGNAL &&
	       (thread->wait.kind != WAIT_EPOLL || !process_has_many_descriptors(process)) &&
	       wait_has_lasted(analysis, thread);
}

/* `why` observes a thread that is awake, and so has no use for another scan. */
void note_if_awake(struct analysis *analysis, const struct thread *thread)
{
	analysis->conclusion->has_awake_bystander |= !analysis->snapshot->asked &&
	                                             thread->state != THREAD_STOPPED &&
	                                             wait_at_first_look(thread)->call_number < 0;
}

const char *bystanders_note(struct analysis *analysis, const struct process *process,
                            const thread_vec *bystanders)
{
	const struct thread *first;

	if (!bystanders->count)
		return NULL;
	first = bystanders->items[0];
	return arena_printf(
		analysis->arena,
		"%s%s of pid %d can still run, so this is not proven. Nothing shows that %s "
		"a part in it.",
		arena_printf(analysis->arena,
	                     first->tid == process->pid ? "The main thread %d (%s)" : "Thread %d (%s)",
	                     first->tid, thread_name(process, first)),
		bystanders->count > 1 ? arena_printf(analysis->arena, " and %zu more", bystanders->count - 1)
				      : "",
		process->pid, bystanders->count > 1 ? "they have" : "it has");
}

void bystanders_set_aside(struct analysis *analysis)
{
	if (!analysis_has_revision(analysis, REVISION_ANSWERS) || analysis_is_cut_short(analysis))
		return;
	if (bystanders_of_locks(analysis))
		analysis_solve(analysis);
	if (bystanders_of_descriptors(analysis))
		analysis_solve(analysis);
	bystanders_seek_holders(analysis);
}
