/* What to say of a hang among threads and processes. */
#include "analyze/explain/finding_builder.h"
#include "analyze/explain/malloc_trace.h"
#include "analyze/graph/describe.h"
#include "base/text.h"
#include "runtime/runtime.h"

static const struct node *first_of(const struct finding_builder *builder, enum node_type type)
{
	vec_foreach(node, &builder->cause)
		if ((*node)->type == type)
			return *node;
	return NULL;
}

/* "localtime_r, called from log_line" */
static const char *call_of(struct arena *arena, const struct process *process, const struct thread *thread)
{
	struct runtime_call call = runtime_of(process)->call_of(&thread->stack);
	const char *entry = call.entry,
		   *from = call.caller && !call.caller->signal ? call.caller->function : NULL;

	if (!entry)
		return from ?: wait_syscall_name(arena, &thread->wait);
	return from ? arena_printf(arena, "%s (called from %s)", entry, from) : entry;
}

static const char *name_cause(struct arena *arena, const struct finding_builder *builder)
{
	string_vec parts = {};

	vec_foreach(item, &builder->cause) {
		const struct node *node = *item;

		/* Who comes to wait for a leaked or orphaned lock later is a matter of chance. */
		if (node->type == NODE_THREAD && !builder->lead->dead_end)
			vec_push(arena, &parts,
			         arena_printf(arena, "%s %s", process_program(node->process),
			                      call_of(arena, node->process, node->thread)));
		else if (node->dead_end)
			vec_push(arena, &parts,
			         arena_printf(arena, "%s %s %s", process_program(node->process), node->name,
			                      node->thread ? call_of(arena, node->process, node->thread)
			                                   : ""));
	}
	vec_sort_unique(&parts, compare_strings);
	return text_join(arena, &parts, ";");
}

static bool has_signal_frame(const struct node *thread)
{
	vec_foreach(frame, &thread->thread->stack.frames)
		if (frame->signal)
			return true;
	return false;
}

static void word_leak(struct analysis *analysis, struct finding_builder *builder, const char *who)
{
	struct finding *finding = &builder->finding;
	const struct process *process = builder->lead->process;

	finding->summary =
		arena_printf(analysis->arena, "%s has leaked the malloc locks that fork takes: %s", who,
	                     builder->cause.count > 1
	                             ? arena_printf(analysis->arena, "it is blocked in %s",
	                                            call_of(analysis->arena, builder->cause.items[1]->process,
	                                                    builder->cause.items[1]->thread))
	                             : "its next fork or malloc_trim will block for ever");
	finding->fix = malloc_race_fix(analysis->arena, process_program(process), process->libc.version);
	malloc_trace_explain_leak(analysis, builder);
}

static void word_cycle(struct arena *arena, struct finding_builder *builder, const char *who)
{
	struct finding *finding = &builder->finding;
	const struct node *pipe = first_of(builder, NODE_PIPE), *lock = first_of(builder, NODE_LOCK);
	const struct process *other = NULL;
	bool through_fork = false;
	int threads = 0;

	vec_foreach(node, &builder->lead->root->nodes) {
		if ((*node)->type != NODE_THREAD)
			continue;
		threads++;
		other = (*node)->process != builder->lead->process ? (*node)->process : other;
		vec_foreach(frame, &(*node)->thread->stack.frames)
			through_fork |= text_is(frame->function, "fork");
	}
	if (threads == 1)
		finding->summary =
			arena_printf(arena, "%s waits for something that only it could provide", who);
	else if (!other)
		finding->summary = arena_printf(arena, "%d threads of %s wait for each other%s", threads, who,
		                                through_fork ? ", through fork's handlers" : "");
	else
		finding->summary =
			arena_printf(arena, "%s%s pid %d (%s)%s wait for each other", who,
		                     threads > 2 ? "," : " and", other->pid, other->name,
		                     threads > 2 ? arena_printf(arena, " and %d more", threads - 2) : "");
	if (pipe && pipe->awaited->for_writing && !pipe->awaited->for_hangup)
		finding->fix = "drain the pipe while waiting: read a child's output before, or along with, "
			       "the wait for its exit";
	else if (pipe)
		finding->fix = "close each pipe's unused write end, in the parent and in every child "
			       "(O_CLOEXEC), before reading to its end or waiting";
	else if (through_fork)
		finding->fix = "make the pthread_atfork handlers take their locks in the order that the rest "
			       "of the program uses";
	else
		finding->fix = "take these locks in one order everywhere, and hold none of them while "
			       "waiting for a thread or a child";
	if (lock && !lock->guessed && threads > 1)
		vec_push(arena, &finding->notes, "This assumes that only its owner unlocks a mutex.");
}

static void word_by_kind(struct analysis *analysis, struct finding_builder *builder, const char *who)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &builder->finding;
	const struct node *waiter = first_of(builder, NODE_THREAD);
	const char *call = waiter ? call_of(arena, waiter->process, waiter->thread) : "a call";

	switch (finding->kind) {
	case KIND_FORK_LOCK_LEAK:
		word_leak(analysis, builder, who);
		break;
	case KIND_INHERITED_LOCK:
		finding->summary = arena_printf(
			arena,
			"%s, a forked child, waits in %s for what only a thread of its parent could release",
			who, call);
		finding->fix = "between fork and exec call only async-signal-safe functions: start children "
			       "with posix_spawn (in Python, the "
			       "\"spawn\" start method), fork before any thread starts, or guard the lock "
			       "with pthread_atfork";
		break;
	case KIND_SELF_DEADLOCK:
		finding->summary =
			arena_printf(arena, "%s waits in %s for a lock that it holds itself", who, call);
		finding->fix = waiter && has_signal_frame(waiter)
		                       ? "call only async-signal-safe functions in the signal handler: set a "
		                         "flag there, or use signalfd"
		                       : "release the lock before this call, on every path; "
		                         "PTHREAD_MUTEX_ERRORCHECK turns such a hang into an error";
		break;
	case KIND_DEAD_OWNER:
		finding->summary =
			arena_printf(arena, "%s waits in %s for a lock whose owner has exited", who, call);
		finding->fix = "unlock on every way out of the thread, with pthread_cleanup_push if it can "
			       "be cancelled, or make the mutex robust";
		break;
	default:
		word_cycle(arena, builder, who);
	}
}

/* The kernel drops every signal that PID 1 does not catch, unless it comes from outside its PID namespace.
 * From inside a container only reboot() ends it. The test keeps that line harmless if it is run on the host.
 */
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

/* A blocked thread cannot finish a handler's clean-up, so a gentler signal would often change nothing. */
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

/* Of a cycle across processes, the youngest has the least to lose. PID 1 cannot be killed. */
static const struct process *least_to_lose(const struct finding_builder *builder)
{
	const struct process *youngest = builder->lead->process;

	vec_foreach(node, &builder->cause)
		if ((*node)->type == NODE_THREAD && !builder->lead->dead_end && (*node)->process->pid != 1 &&
		    (*node)->process->start >= youngest->start)
			youngest = (*node)->process;
	return youngest;
}

const char *lock_finding_explain(struct analysis *analysis, struct finding_builder *builder)
{
	const struct process *process = builder->lead->process;
	struct chain_node shown = describe_process(analysis, process);

	word_by_kind(analysis, builder,
	             shown.unit ? arena_printf(analysis->arena, "%s in %s", shown.name, shown.unit)
	                        : shown.name);
	advise_kill(analysis, builder, least_to_lose(builder));
	builder->finding.unit = shown.unit;
	return name_cause(analysis->arena, builder);
}
