#include "analyze/dormancy.h"

static bool is_dormant(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	if (thread->state == THREAD_RUNNING || thread->moved)
		return false;
	if (thread->wait.kind != WAIT_TIMEOUT)
		return true;
	/* Units sleep for minutes on purpose, to spread load. `sleep infinity` is another matter. */
	return thread->wait.address && analysis_has_awaited(analysis, process, thread) &&
	       thread->wait.timeout > DAY;
}

bool process_is_dormant(struct analysis *analysis, const struct process *process, nsec_t *since)
{
	vec_foreach(thread, &process->threads) {
		if (thread->state == THREAD_DEAD)
			continue;
		if (!is_dormant(analysis, process, thread))
			return false;
		*since = MAX(*since, thread->since);
	}
	return true;
}

bool family_is_dormant(struct analysis *analysis, process_vec *family, size_t from, nsec_t *since)
{
	for (size_t i = from; i < family->count; i++) {
		const struct process *process = family->items[i];

		vec_foreach(child, &analysis_relatives(analysis, process)->children)
			if (*child != family->items[0])
				vec_push(analysis->arena, family, *child);
		if (!process_is_dormant(analysis, process, since))
			return false;
	}
	return true;
}
