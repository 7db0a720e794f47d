#include "analyze/waits/thread_ids.h"

const struct thread *thread_ids_find(struct analysis *analysis, const struct process *process, int ns_tid)
{
	const struct thread *same = process_find_thread(process, ns_tid);
	struct table *by_id = &analysis_consult(analysis, process)->threads_by_ns_tid;

	if (same && same->ns_tid == ns_tid)
		return same;
	if (!by_id->count)
		vec_foreach(thread, &process->threads)
			if (thread->ns_tid || thread->state != THREAD_DEAD)
				table_set_number(analysis->arena, by_id, thread->ns_tid, thread);
	return table_get_number(by_id, ns_tid);
}

static void add_namesake(struct analysis *analysis, const struct process *process,
                         const struct thread *thread)
{
	const int key[] = {process->namespace_depth, process->namespace_depth ? thread->ns_tid : thread->tid};
	namesake_vec *list = table_get(&analysis->namesakes, key, sizeof(key));

	if (!list) {
		list = arena_new(analysis->arena, namesake_vec);
		table_set(analysis->arena, &analysis->namesakes, key, sizeof(key), list);
	}
	vec_push(analysis->arena, list, (struct namesake){process, thread});
}

namesake_vec thread_ids_find_anywhere(struct analysis *analysis, int namespace_depth, int ns_tid)
{
	const int key[] = {namespace_depth, ns_tid};
	const namesake_vec *list;

	if (!analysis->namesakes.count)
		vec_foreach(process, &analysis->snapshot->processes)
			vec_foreach(thread, &process->threads)
				if (thread->state != THREAD_DEAD)
					add_namesake(analysis, process, thread);
	list = table_get(&analysis->namesakes, key, sizeof(key));
	return list ? *list : (namesake_vec){};
}

bool thread_ids_are_known(struct analysis *analysis, const struct process *process)
{
	const struct thread *nameless = thread_ids_find(analysis, process, 0);

	if (!nameless)
		return true;
	analysis_gap(analysis,
	             (struct gap){GAP_PID_NAMESPACE,
	                          arena_printf(analysis->arena, "pid %d (%s)", process->pid, process->name),
	                          "this kernel does not give its threads' ids inside their container, so the "
	                          "thread that it waits for cannot be found",
	                          "run hangsnoop inside that container", process->pid, .blind = true});
	return false;
}
