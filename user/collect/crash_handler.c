#include "collect/crash_handler.h"

#include "target/core/threads.h"
#include "unwind/unwind.h"

enum {
	MOST_HANDLERS = 4 /* one handler's abort() can run another */
};

int crash_handler_unwind(struct core *core)
{
	struct task_record *record = core_find_record(core, core->file.threads.items->tid);
	cleanup(target_close) struct target target = {&core->backend, record->pid, .tid = record->tid};
	cleanup(unwinder_freep) struct unwinder *unwinder = NULL;
	struct registers registers = arch_registers_of(core->backend.arch, record, NULL);

	/* A signal from outside has found the thread where it really was, even if that is in a handler. */
	if (record->state != TASK_IS_RUNNING || !core->file.signal_is_own ||
	    target_read_mappings(&target) < 0)
		return 0;
	unwinder = unwinder_new(&target, true);
	for (int i = 0; i < MOST_HANDLERS && unwinder_leave_handler(unwinder, &registers); i++)
		if (core_adopt_interrupted_call(core, record, &registers))
			return record->tid;
	return 0;
}
