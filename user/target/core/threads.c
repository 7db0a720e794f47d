#include "target/core/threads.h"

#include <linux/futex.h>

/* Where the number is lost, a wait on a futex still shows by its arguments: the operation, and a word that
 * has the expected value. */
static int number_if_futex(struct core *core, const struct task_record *record)
{
	const struct arch *arch = core->backend.arch;
	struct syscall call = arch_syscall_of(arch, record);
	int operation = (int)call.arguments[1] & FUTEX_CMD_MASK;
	uint32_t word;

	if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || call.arguments[0] % sizeof(word) ||
	    address_space_read(&core->space, call.arguments[0], &word, sizeof(word)) != sizeof(word) ||
	    word != (uint32_t)call.arguments[2])
		return NO_CALL;
	for (size_t number = 0; number < arch->syscalls->count; number++)
		if (arch->syscalls->ids[number] == SYSCALL_futex)
			return (int)number;
	return NO_CALL;
}

static void find_call(struct core *core, struct task_record *record, int64_t saved_number)
{
	const struct arch *arch = core->backend.arch;
	struct interrupted_thread thread = {(uint64_t *)record->registers, .saved_number = saved_number};
	uint64_t at = record->registers[arch->instruction_pointer];
	int number;

	address_space_read(&core->space, at - CODE_BEFORE_CALL, thread.code, CODE_BEFORE_CALL);
	address_space_read(&core->space, at, thread.code + CODE_BEFORE_CALL, CODE_AFTER_CALL);
	number = arch->core->find_interrupted_call(&thread);
	record->state = number == NO_CALL ? TASK_IS_RUNNING : TASK_IS_WAITING;
	record->syscall = number == UNKNOWN_CALL ? number_if_futex(core, record) : number;
}

/* A core has one name for all threads. */
static struct task_record record_of(const struct core_file *file, int tid)
{
	struct task_record record = {.pid = file->pid,
	                             .tid = tid,
	                             .parent = file->parent,
	                             .ns_pid = file->pid,
	                             .ns_tid = tid,
	                             .syscall = NO_CALL,
	                             .flags = file->flags & TASK_FLAG_FORKED,
	                             .state = TASK_IS_DEAD,
	                             .start = CORE_TIME};

	memcpy(record.name, file->name, sizeof(record.name));
	return record;
}

static int compare_records(const void *left, const void *right)
{
	const struct task_record *a = left, *b = right;

	return compare_ints(&a->tid, &b->tid);
}

void core_threads_build(struct core *core)
{
	struct core_file *file = &core->file;
	const struct core_layout *layout = file->arch->core;
	bool has_main_thread = false;

	vec_foreach(thread, &file->threads) {
		struct task_record *record =
			vec_push(&file->arena, &core->records, record_of(file, thread->tid));

		for (int i = 0; i < file->arch->register_count; i++)
			record->registers[i] = thread->registers[layout->places ? layout->places[i] : i];
		record->registers_known = (1ULL << file->arch->register_count) - 1;
		find_call(core, record,
		          layout->call_number < 0 ? NO_CALL
		                                  : (int64_t)thread->registers[layout->call_number]);
		table_set_number(&file->arena, &core->thread_pointers, thread->tid,
		                 (void *)thread->thread_pointer);
		has_main_thread |= thread->tid == file->pid;
	}
	/* A main thread that has exited stays as a zombie, but is not dumped. */
	if (!has_main_thread && !file->may_lack_threads)
		vec_push(&file->arena, &core->records, record_of(file, file->pid));
	vec_sort_unique(&core->records, compare_records);
	if (core->records.count < file->threads.count) {
		file->damage = file->damage ?: "two of its threads have the same id";
		file->may_lack_threads = true;
	}
}

struct task_record *core_find_record(const struct core *core, int tid)
{
	return bsearch(&(struct task_record){.tid = tid}, core->records.items, core->records.count,
	               sizeof(struct task_record), compare_records);
}

bool core_adopt_interrupted_call(struct core *core, struct task_record *record,
                                 const struct registers *registers)
{
	struct task_record before = *record;

	memcpy(before.registers, registers->value, sizeof(before.registers));
	before.registers_known = registers->known;
	find_call(core, &before, NO_CALL);
	if (before.state == TASK_IS_WAITING)
		*record = before;
	return before.state == TASK_IS_WAITING;
}
