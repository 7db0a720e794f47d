#include "model/process_facts.h"

typedef void (*fact_visitor)(const struct process *process, void *holder, enum need_kind kind);

void *process_fact_holder(struct process *process, const struct need *need)
{
	struct thread *thread = process_find_thread(process, need->tid);

	switch (fact_kinds[need->kind].holder) {
	case HELD_BY_process:
		return process;
	case HELD_BY_thread:
		return thread;
	case HELD_BY_lock_words:
		return process_add_lock(process, need->which);
	case HELD_BY_awaited:
		return thread && need->which < thread->awaited.count ? &thread->awaited.items[need->which]
		                                                     : NULL;
	case HELD_BY_manager:
	case HELD_BY_job:
	case HELD_BY_unit:
		break;
	}
	return NULL;
}

static void visit_facts(struct process *process, enum need_kind kind, fact_visitor visit)
{
	switch (fact_kinds[kind].holder) {
	case HELD_BY_process:
		visit(process, process, kind);
		break;
	case HELD_BY_thread:
		vec_foreach(thread, &process->threads)
			visit(process, thread, kind);
		for (size_t i = 0; kind == NEED_AWAITED && i < process->goroutines.count; i++)
			visit(process, &process->goroutines.items[i], kind);
		break;
	case HELD_BY_lock_words:
		vec_foreach(lock, &process->locks)
			visit(process, lock, kind);
		break;
	case HELD_BY_awaited:
		vec_foreach(thread, &process->threads)
			vec_foreach(awaited, &thread->awaited)
				visit(process, awaited, kind);
		vec_foreach(goroutine, &process->goroutines)
			vec_foreach(awaited, &goroutine->awaited)
				visit(process, awaited, kind);
		break;
	case HELD_BY_manager:
	case HELD_BY_job:
	case HELD_BY_unit:
		break;
	}
}

static void forget(unused const struct process *process, void *holder, enum need_kind kind)
{
	fact_forget(holder, kind);
}

void process_forget(struct process *process, unsigned lifetimes)
{
	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		if (fact_kinds[kind].lifetime & lifetimes)
			visit_facts(process, kind, forget);
	if (lifetimes & UNTIL_PROCESS_RUNS) {
		arena_free(&process->arena);
		memset(&process->locks, 0, sizeof(process->locks));
		process->lock_numbers = (struct table){};
	}
	if (lifetimes & UNTIL_EXEC)
		arena_free(&process->image_arena);
}

static void forget_failure(unused const struct process *process, void *holder, enum need_kind kind)
{
	if (fact_in(holder, kind)->state != FACT_FAILED)
		return;
	if (need_has(kind, KEEPS_PARTS))
		*fact_in(holder, kind) = (struct fact){};
	else
		fact_forget(holder, kind);
}

void process_forget_failures(struct process *process)
{
	process->last_error = 0;
	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		visit_facts(process, kind, forget_failure);
}

static void take_last_error(const struct process *process, void *holder, enum need_kind kind)
{
	struct fact *fact = fact_in(holder, kind);

	if (fact->state == FACT_FAILED && !fact->error)
		fact->error = process->last_error;
}

void process_spread_last_error(struct process *process)
{
	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		visit_facts(process, kind, take_last_error);
}

void process_free(struct process *process)
{
	arena_free(&process->arena);
	arena_free(&process->image_arena);
	arena_free(&process->known_arena);
	vec_foreach(thread, &process->threads)
		arena_free(&thread->arena);
}
