#include "model/snapshot.h"

#include "model/process_facts.h"

struct process *snapshot_find_process(const struct snapshot *snapshot, int pid)
{
	if (!snapshot->processes.count)
		return NULL;
	return bsearch(&pid, snapshot->processes.items, snapshot->processes.count, sizeof(struct process),
	               compare_ints);
}

struct thread *snapshot_find_kernel_thread(const struct snapshot *snapshot, int tid)
{
	if (!snapshot->kernel_threads.count)
		return NULL;
	return bsearch(&tid, snapshot->kernel_threads.items, snapshot->kernel_threads.count,
	               sizeof(struct thread), compare_ints);
}

struct thread *snapshot_find_thread(const struct snapshot *snapshot, int pid, int tid)
{
	return process_find_thread(snapshot_find_process(snapshot, pid), tid)
	               ?: snapshot_find_kernel_thread(snapshot, tid);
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

/* Walks up only to the first ancestor that is already decided, so that each process is visited once. */
void snapshot_spread_scope(struct snapshot *snapshot, int parent)
{
	cleanup(freep) bool *passed = must(calloc(snapshot->processes.count + 1, sizeof(bool)));
	cleanup(arena_free) struct arena arena = {};
	VEC(struct process *) line = {};

	vec_foreach(process, &snapshot->processes) {
		struct process *top = process;

		line.count = 0;
		while (top && !top->in_scope && !passed[top - snapshot->processes.items]) {
			passed[top - snapshot->processes.items] = true;
			top->in_scope = parent && top->parent == parent;
			if (top->in_scope)
				break;
			vec_push(&arena, &line, top);
			top = snapshot_find_process(snapshot, top->parent);
		}
		vec_foreach(descendant, &line)
			(*descendant)->in_scope = top && top->in_scope;
	}
}

void snapshot_free(struct snapshot *snapshot)
{
	vec_foreach(process, &snapshot->processes)
		process_free(process);
	vec_foreach(thread, &snapshot->kernel_threads)
		arena_free(&thread->arena);
	vec_foreach(manager, &snapshot->managers)
		manager_forget(manager);
	arena_free(&snapshot->kernel.arena);
	arena_free(&snapshot->managers_arena);
	arena_free(&snapshot->history_arena);
	arena_free(&snapshot->gaps_arena);
	arena_free(&snapshot->arena);
	*snapshot = (struct snapshot){};
}
