#include "analyze/explain/kernel_cycle.h"

#include "analyze/explain/lock_finding.h"
#include "analyze/explain/resource_advice.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/kernel_wait.h"
#include "base/text.h"

static const struct node *first_in_kernel(const struct finding_builder *builder)
{
	vec_foreach(node, &builder->core)
		if ((*node)->type == NODE_THREAD && (*node)->thread->kernel_wait)
			return *node;
	return NULL;
}

bool is_kernel_cycle(const struct finding_builder *builder)
{
	return (builder->finding.kind == KIND_LOCK_CYCLE || builder->finding.kind == KIND_SELF_DEADLOCK) &&
	       !builder->lead->rule.dead_end && first_in_kernel(builder);
}

static struct remedy advise(struct analysis *analysis, const struct finding_builder *builder,
                            const struct kernel_wait *wait)
{
	const struct node *mount = lock_finding_first(builder, NODE_MOUNT);
	const struct process *process = mount ? NULL : lock_finding_process_to_kill(analysis, builder);
	struct remedy remedy = {
		.effect = "no signal ends any of these waits: only a reboot does",
		"a cycle of the kernel's own locks is a bug in it: report it with these stacks"};

	if (mount) {
		remedy = resource_advice(analysis, mount->resource);
		remedy.fix = "a FUSE server must not use its own mount, nor wait for anything that a client "
			     "of it holds";
	} else if (process) {
		remedy = (struct remedy){
			arena_printf(analysis->arena, "kill -KILL %d", process->pid),
			"ends the process, and loses whatever is not saved",
			"do not wait, in a handler or with a lock held, for a thread that needs you"};
	}
	if (wait && wait->kind == KERNEL_WAIT_VFORK)
		remedy.fix = "between vfork and exec, the child must not wait for its parent, which is "
			     "asleep until then";
	if (wait && wait->kind == KERNEL_WAIT_NAMESPACE_EXIT)
		remedy.fix = "reap each child that was put into the PID namespace before waiting for that "
			     "namespace's init";
	return remedy;
}

static const char *summarise(struct analysis *analysis, const struct finding_builder *builder)
{
	const struct node *mount = lock_finding_first(builder, NODE_MOUNT),
			  *lock = lock_finding_first(builder, NODE_KERNEL_LOCK);
	const char *who = lock_finding_who(analysis, builder), *way = "a wait inside the kernel";
	struct arena *arena = analysis->arena;
	const struct process *other = NULL;
	int threads = 0;

	vec_foreach(node, &builder->core) {
		threads += (*node)->type == NODE_THREAD;
		if ((*node)->type == NODE_THREAD && (*node)->process != builder->lead->process)
			other = (*node)->process;
	}
	if (mount || lock)
		way = mount ? arena_printf(arena, "the FUSE mount %s", mount->name) : lock->name;
	if (other)
		return arena_printf(arena, "%s and pid %d (%s) wait for each other, through %s", who,
		                    other->pid, other->name, way);
	return threads == 1 ? arena_printf(arena, "%s waits for itself, through %s", who, way)
	                    : arena_printf(arena, "%d threads of %s wait for each other, through %s", threads,
	                                   who, way);
}

const char *kernel_cycle_explain(struct analysis *analysis, struct finding_builder *builder)
{
	const struct node *sleeper = first_in_kernel(builder);
	struct remedy remedy = advise(
		analysis, builder, kernel_wait_at(&analysis->snapshot->kernel, sleeper->thread->kernel_wait));
	struct finding *finding = &builder->finding;
	string_vec parts = {};

	finding->summary = summarise(analysis, builder);
	finding->unblock = remedy.command;
	finding->unblock_effect = remedy.effect;
	finding->fix = remedy.fix;
	finding->unit = describe_process(analysis, builder->lead->process).unit;
	/* A timer's signal would not get through. */
	if (finding->ends == ENDS_TIMEOUT && !process_can_be_killed(analysis, sleeper->process)) {
		finding->ends = ENDS_UNKNOWN;
		finding->ends_at = 0;
	}
	vec_foreach(node, &builder->core)
		if ((*node)->type == NODE_THREAD)
			vec_push(analysis->arena, &parts,
			         arena_printf(analysis->arena, "%s %s", process_program((*node)->process),
			                      wait_syscall_name(analysis->arena, &(*node)->thread->wait)));
	vec_sort_unique(&parts, compare_strings);
	return text_join(analysis->arena, &parts, ";");
}
