#include "engine/watch/history.h"

enum {
	NEWEST_OF_SYSTEMD = 2048,
	/* A leak happens among the first forks after the initialisation. */
	FIRST_OF_A_PROCESS = 48,
	NEWEST_OF_A_PROCESS = 16,
	MOST_EVENTS = 16384
};

struct quota {
	size_t left; /* how many of its events remain, counting the current one */
	size_t kept;
};

struct pruning {
	const struct snapshot *snapshot;
	struct arena arena;
	struct table quotas; /* by pid; systemd's events are under 0 */
};

static struct quota *quota_of(struct pruning *pruning, const struct event *event)
{
	uint64_t key = event_is_of_process(event) ? event->pid : 0;
	struct quota *quota = table_get_number(&pruning->quotas, key);

	if (!quota) {
		quota = arena_new(&pruning->arena, struct quota);
		table_set_number(&pruning->arena, &pruning->quotas, key, quota);
	}
	return quota;
}

static bool is_worth_keeping(struct pruning *pruning, const struct event *event)
{
	const struct snapshot *snapshot = pruning->snapshot;
	const struct manager *manager = snapshot_system_manager(snapshot);
	const struct process *process = snapshot_find_process(snapshot, event->pid);
	struct quota *quota = quota_of(pruning, event);
	size_t left = quota->left--;

	if (!event_is_of_process(event))
		return left <= NEWEST_OF_SYSTEMD || (manager && manager_find_job(manager, event->job));
	if (event->time < snapshot->origin.now &&
	    (!process || process->start != event->process_start || process->execs != event->execs))
		return false;
	if (event->skipped && event->flag < 1 && !event->lock_word)
		return left <= NEWEST_OF_A_PROCESS;
	return quota->kept++ < FIRST_OF_A_PROCESS || left <= NEWEST_OF_A_PROCESS;
}

static void mark_explained(struct pruning *pruning, event_vec *history, const struct verdict *verdict)
{
	struct table leaked = {};

	vec_foreach(finding, &verdict->findings)
		vec_foreach(event, &finding->timeline)
			if (finding->kind == KIND_FORK_LOCK_LEAK)
				table_set_number(&pruning->arena, &leaked, event->pid, finding);
	vec_foreach(event, history)
		event->explained |= event_is_of_process(event) && table_get_number(&leaked, event->pid);
}

void history_prune(struct snapshot *snapshot, const struct verdict *verdict)
{
	struct pruning pruning = {.snapshot = snapshot};
	event_vec *history = &snapshot->history, fresh = {};
	struct arena arena = {};
	size_t kept = 0;

	mark_explained(&pruning, history, verdict);
	vec_foreach(event, history)
		quota_of(&pruning, event)->left++;
	vec_foreach(event, history)
		if (is_worth_keeping(&pruning, event))
			history->items[kept++] = *event;
	arena_free(&pruning.arena);
	if (kept == history->count && kept <= MOST_EVENTS)
		return;
	for (size_t i = kept - MIN(kept, MOST_EVENTS); i < kept; i++)
		vec_push(&arena, &fresh, event_copy(&arena, &history->items[i]));
	arena_free(&snapshot->history_arena);
	snapshot->history_arena = arena;
	*history = fresh;
}
