#include "engine/watch/user_cache.h"

#include "engine/watch/staleness.h"

/* Our own calls, and the end of our connection, make the manager run too. */
#define OWN_WAKE_UP (250 * MSEC)
#define SHORTEST_KEPT SECOND
#define KEPT_FOR_EACH_USER (500 * MSEC)
#define RECHECK_AFTER (5 * SECOND)
#define AFTER_FAILURE (30 * SECOND)
#define LONGEST_KEPT (10 * MINUTE)

/* Returns false if its entry is to go, so that the next need of it connects anew. */
static bool refresh(const struct snapshot *snapshot, struct manager *manager)
{
	const struct process *process = snapshot_find_process(snapshot, manager->pid);
	size_t users = snapshot->managers.count - 1;
	nsec_t now = snapshot->origin.now, age = now - manager->asked_at;
	nsec_t ran = process ? process_last_ran(process) : 0;
	bool has_run = ran > manager->asked_at + OWN_WAKE_UP;

	if (manager->last_error)
		return age < (manager->last_error == ETIMEDOUT ? AFTER_FAILURE : RECHECK_AFTER);
	if (!process || manager_is_cluttered(manager))
		return false;
	if (age < MAX(SHORTEST_KEPT, (nsec_t)users * KEPT_FOR_EACH_USER))
		return true;
	/* What it did right after our calls looks like our own doing. That is likely in a burst of work, so a
	 * reading that such work has brought on is followed by one more. */
	if (!has_run && age < (manager->is_to_be_rechecked ? RECHECK_AFTER
	                       : manager->jobs.count       ? LONGEST_WITH_JOBS
	                                                   : LONGEST_KEPT))
		return true;
	manager_forget_answers(manager);
	if (drops_may_be_read(&manager->drops, users, now))
		fact_forget(manager, NEED_DROPPED_JOBS);
	manager->is_to_be_rechecked = has_run || manager->drops.fact.state;
	return true;
}

void user_cache_refresh(struct snapshot *snapshot)
{
	size_t kept = 0;

	vec_foreach(manager, &snapshot->managers)
		if (!manager->is_user || refresh(snapshot, manager))
			snapshot->managers.items[kept++] = *manager;
		else
			manager_forget(manager);
	snapshot->managers.count = kept;
}

bool user_cache_forget_jobs(struct snapshot *snapshot)
{
	bool any = false;

	vec_foreach(manager, &snapshot->managers)
		if (manager->is_user && manager->jobs.count && !manager->last_error) {
			manager_forget_answers(manager);
			any = true;
		}
	return any;
}
