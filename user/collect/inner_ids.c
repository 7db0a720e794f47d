#include "collect/inner_ids.h"

#include "runtime/runtime.h"

static int read_id(const struct target_backend *backend, struct task_record *record)
{
	cleanup(target_close) struct target target = {backend, record->pid, .tid = record->tid};
	/* The process's libc is not known yet, so use the fallback runtime. */
	int r = runtime_of(&(struct process){})->read_thread_id(&target, record->tid, &record->ns_tid);

	record->ns_pid = record->tid == record->pid ? record->ns_tid : 0;
	return r;
}

void inner_ids_discover(const struct target_backend *backend, struct task_list *list)
{
	struct task_record *end = list->records + list->count;
	bool differs = false;

	for (const struct task_record *record = list->records; record < end && !differs; record++) {
		struct task_record copy = *record;

		read_id(backend, &copy);
		differs = copy.ns_tid && copy.ns_tid != record->tid;
	}
	for (struct task_record *record = list->records; differs && record < end; record++) {
		record->namespace_depth = 1;
		read_id(backend, record);
	}
}

void inner_ids_read(const struct target_backend *backend, struct task_list *list)
{
	for (struct task_record *record = list->records; record && record < list->records + list->count;
	     record++) {
		int r = record->namespace_depth && !record->ns_tid ? read_id(backend, record) : 0;

		if (r < 0)
			vec_push(&list->arena, &list->unreadable, (struct unreadable){record->pid, r});
	}
}
