#include "evidence/codec.h"

/* Returns false if it was there already. */
static bool add_new(struct arena *arena, struct table *seen, int number)
{
	bool is_new = !table_get_number(seen, number);

	table_set_number(arena, seen, number, seen);
	return is_new;
}

/* Each walk up the parents marks the processes that it passes with its starting process, and stops at the
 * first mark, so all walks together take linear time. */
static bool is_own_ancestor(const struct snapshot *snapshot, struct process *start, struct arena *arena,
                            struct table *marks)
{
	const struct process *process = start;

	while (process && !table_get_number(marks, process->pid)) {
		const struct process *parent = snapshot_find_process(snapshot, process->parent);

		table_set_number(arena, marks, process->pid, start);
		/* As in analysis, a parent that is younger than its child is another process that
		 * has reused the pid. */
		process = parent && parent->start <= process->start ? parent : NULL;
	}
	return process && table_get_number(marks, process->pid) == start;
}

static const char *check_processes(const struct snapshot *snapshot, struct arena *arena)
{
	cleanup(arena_free) struct arena scratch = {};
	struct table tids = {}, marks = {};

	vec_foreach(process, &snapshot->processes) {
		if (is_own_ancestor(snapshot, process, &scratch, &marks))
			return arena_printf(arena, "the parents of pid %d form a loop", process->pid);
		if (process->lock_numbers.count != process->locks.count)
			return arena_printf(arena, "pid %d has two locks at one address", process->pid);
		vec_foreach(thread, &process->threads)
			if (!add_new(&scratch, &tids, thread->tid) || thread_is_goroutine(thread))
				return arena_printf(arena,
				                    thread_is_goroutine(thread)
				                            ? "thread %d has the id of a goroutine"
				                            : "thread %d is in two processes",
				                    thread->tid);
		vec_foreach(goroutine, &process->goroutines)
			if (!add_new(&scratch, &tids, goroutine->tid) || !thread_is_goroutine(goroutine) ||
			    !process_language_thread(process, goroutine))
				return arena_printf(arena, "pid %d has a goroutine with a wrong id",
				                    process->pid);
	}
	return NULL;
}

static const char *check_managers(const struct snapshot *snapshot, struct arena *arena)
{
	cleanup(arena_free) struct arena scratch = {};
	struct table pids = {}, uids = {};

	vec_foreach(manager, &snapshot->managers) {
		if (manager->is_user == (manager == snapshot_system_manager(snapshot)))
			return "the system's manager must come first, and all others must be users'";
		/* The pid of a user's manager that was not found is 0. */
		if ((manager->pid && !add_new(&scratch, &pids, manager->pid)) ||
		    (manager->is_user && !add_new(&scratch, &uids, manager->uid)))
			return "two managers have the same pid or user";
		if (manager->unit_numbers.count != manager->units.count)
			return arena_printf(arena, "the manager with pid %d has two units of one name",
			                    manager->pid);
	}
	return NULL;
}

const char *snapshot_check(const struct snapshot *snapshot, struct arena *arena)
{
	vec_foreach(alias, &snapshot->aliases)
		if (!finding_is_digest(alias->id) || !finding_is_digest(alias->fingerprint) ||
		    (alias->site && !finding_is_digest(alias->site)))
			return "an alias has an id or a fingerprint that is not 16 hex digits";
	return check_processes(snapshot, arena) ?: check_managers(snapshot, arena);
}
