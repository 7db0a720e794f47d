#include "analyze/explain/lock_finding.h"

#include "analyze/graph/describe.h"
#include "analyze/waits/kernel_wait.h"
#include "base/text.h"
#include "runtime/runtime.h"

const struct node *lock_finding_first(const struct finding_builder *builder, enum node_type type)
{
	vec_foreach(node, &builder->core)
		if ((*node)->type == type)
			return *node;
	return NULL;
}

/* "localtime_r (called from log_line)" */
static const char *call_of(struct arena *arena, const struct process *process, const struct thread *thread)
{
	struct runtime_call call = runtime_of(process)->call_of(&thread->stack);
	const char *entry = call.entry,
		   *from = call.caller && !call.caller->signal ? call.caller->function : NULL;
	const struct language_thread *known = process_language_thread(process, thread);

	if (known && known->wait.kind && known->wait.kind != ON_EVENT_LOOP)
		return frame_name(arena, stack_own_frame(&known->stack)
		                                 ?: known->stack.frames.count
		                                    ? known->stack.frames.items
		                                    : &(struct frame){.function = "its runtime"});
	/* Its stack may have been read for another reason, and a fingerprint must not depend on that. */
	if (thread_is_shown_as_process(process, thread))
		return wait_syscall_name(arena, &thread->wait);
	if (!entry)
		return from ?: wait_syscall_name(arena, &thread->wait);
	return from ? arena_printf(arena, "%s (called from %s)", entry, from) : entry;
}

static const char *name_cause(struct arena *arena, const struct finding_builder *builder)
{
	string_vec parts = {};

	vec_foreach(item, &builder->core) {
		const struct node *node = *item;

		/* Leave out the waiters of a dead end: which threads come to wait for a leaked or orphaned
		 * lock is a matter of chance. */
		if (node->type == NODE_THREAD && !builder->lead->rule.dead_end)
			vec_push(arena, &parts,
			         arena_printf(arena, "%s %s", process_program(node->process),
			                      call_of(arena, node->process, node->thread)));
		else if (node->rule.dead_end)
			vec_push(arena, &parts,
			         arena_printf(arena, "%s %s %s", process_program(node->process), node->name,
			                      node->waiter ? call_of(arena, node->process, node->waiter)
			                                   : ""));
	}
	vec_sort_unique(&parts, compare_strings);
	return text_join(arena, &parts, ";");
}

/* The kernel drops every signal that PID 1 does not catch, unless it comes from outside its PID namespace.
 * From inside a container only reboot() ends it. The suggested command checks the namespace first, so that it
 * is harmless if run on the host. */
static void advise_on_init(struct analysis *analysis, struct finding *finding)
{
	uint64_t container = analysis->snapshot->pid_namespace;

	if (!container) {
		finding->unblock_effect =
			"no signal ends PID 1: reboot the host, or restart the container from outside";
		return;
	}
	finding->unblock = arena_printf(
		analysis->arena, "[ \"$(readlink /proc/self/ns/pid)\" = 'pid:[%" PRIu64 "]' ] && reboot -f",
		container);
	finding->unblock_effect =
		"no signal from inside ends a container's PID 1; this ends the container alone, and loses "
		"whatever is not saved. Without CAP_SYS_BOOT, restart the container from its host";
}

/* Advises SIGKILL. A blocked thread cannot finish a handler's clean-up, so a gentler signal would often
 * change nothing. */
static void advise_kill(struct analysis *analysis, struct finding_builder *builder,
                        const struct process *process)
{
	struct arena *arena = analysis->arena;
	const char *unit = process->identity.unit;
	string_vec pids = {};

	if (process->pid == 1) {
		advise_on_init(analysis, &builder->finding);
		return;
	}
	vec_push(arena, &pids, arena_printf(arena, "%d", process->pid));
	for (size_t i = 1; i < builder->roots.count; i++)
		vec_push(arena, &pids,
		         arena_printf(arena, "%d", builder->roots.items[i]->nodes.items[0]->process->pid));
	builder->finding.unblock = arena_printf(arena, "kill -KILL %s", text_join(arena, &pids, " "));
	builder->finding.unblock_effect =
		arena_printf(arena, "ends %s, and loses whatever is not saved%s",
	                     pids.count > 1 ? "these processes" : "the process",
	                     text_ends(unit, ".service")
	                             ? arena_printf(arena, "; %s comes back only if Restart= says so", unit)
	                             : "");
}

const struct process *lock_finding_process_to_kill(struct analysis *analysis,
                                                   const struct finding_builder *builder)
{
	const struct process *youngest = NULL;

	vec_foreach(item, &builder->core) {
		const struct node *node = *item;

		if (node->type == NODE_THREAD && node->process->pid != 1 &&
		    !node->process->is_kernel_thread && thread_can_be_killed(analysis, node->thread) &&
		    (!youngest || node->process->start >= youngest->start))
			youngest = node->process;
	}
	return youngest;
}

const char *lock_finding_who(struct analysis *analysis, const struct finding_builder *builder)
{
	struct chain_node process = describe_process(analysis, builder->lead->process);

	return process.unit ? arena_printf(analysis->arena, "%s in %s", process.name, process.unit)
	                    : process.name;
}

const char *lock_finding_call(struct analysis *analysis, const struct finding_builder *builder)
{
	const struct node *waiter = lock_finding_first(builder, NODE_THREAD);

	return waiter ? call_of(analysis->arena, waiter->process, waiter->thread) : "a call";
}

const char *lock_finding_finish(struct analysis *analysis, struct finding_builder *builder)
{
	const struct process *process =
		builder->lead->rule.dead_end ? NULL : lock_finding_process_to_kill(analysis, builder);

	advise_kill(analysis, builder, process ?: builder->lead->process);
	builder->finding.unit = describe_process(analysis, builder->lead->process).unit;
	return name_cause(analysis->arena, builder);
}
