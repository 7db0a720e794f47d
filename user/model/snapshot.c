#include "model/snapshot.h"

struct process *snapshot_find_process(const struct snapshot *snapshot, int pid)
{
	if (!snapshot->processes.count)
		return NULL;
	return bsearch(&pid, snapshot->processes.items, snapshot->processes.count, sizeof(struct process),
	               compare_ints);
}

struct manager *snapshot_find_manager(const struct snapshot *snapshot, int pid)
{
	vec_foreach(manager, &snapshot->managers)
		if (manager->pid == pid)
			return manager;
	return NULL;
}

struct manager *snapshot_system_manager(const struct snapshot *snapshot)
{
	return snapshot->managers.count ? snapshot->managers.items : NULL;
}

struct manager *snapshot_user_manager(const struct snapshot *snapshot, int uid)
{
	vec_foreach(manager, &snapshot->managers)
		if (manager->is_user && manager->uid == uid)
			return manager;
	return NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
	vec_foreach(process, &snapshot->processes)
		process_free(process);
	vec_foreach(manager, &snapshot->managers)
		manager_forget(manager);
	arena_free(&snapshot->managers_arena);
	arena_free(&snapshot->history_arena);
	arena_free(&snapshot->gaps_arena);
	arena_free(&snapshot->arena);
	*snapshot = (struct snapshot){};
}
