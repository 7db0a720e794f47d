/* A process can move if any of its threads can, and a thread according to its wait. */
#include <sys/syscall.h>

#include "analyze/waits/handlers.h"
#include "analyze/waits/timers.h"
#include "analyze/waits/waits.h"

static bool may_be_orphaned(const struct process *process, const struct thread *thread)
{
	return process->forked && !thread->wait.shared && process_live_threads(process) == 1;
}

/* An old rwlock can wait for any value. */
static bool may_be_disguised(const struct process *process, const struct thread *thread)
{
	return (wait_may_be_for_once(&thread->wait) && (thread->wait.value == 1 || process->forked)) ||
	       (thread->wait.plain && !thread->wait.shared && process_has_old_rwlocks(process));
}

static void idle_wait(struct analysis *analysis, struct node *node)
{
	if (node->thread->wait.inherits)
		refused_lock_wait(analysis, node);
	else if (may_be_disguised(node->process, node->thread))
		disguised_lock_wait(analysis, node);
	if (!node->edges.count && may_be_orphaned(node->process, node->thread))
		orphaned_wait(analysis, node);
}

bool thread_is_followed(const struct process *process, const struct thread *thread)
{
	if (thread->wait.kind == WAIT_IDLE)
		return thread->wait.inherits || may_be_orphaned(process, thread) ||
		       may_be_disguised(process, thread);
	return thread->wait.kind != WAIT_NONE && thread->wait.kind != WAIT_TIMEOUT;
}

bool thread_is_restless(struct analysis *analysis, const struct node *node)
{
	return node->thread->steady_fact == FACT_KNOWN ||
	       (wait_is_on_futex(&node->thread->wait) && process_timers(analysis, node->process)->handled_at);
}

static bool is_steady(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	return analysis_has_signals(analysis, process) && signals_caught_asynchronously(&process->signals) &&
	       analysis_has(analysis, thread->steady_fact,
	                    (struct need){NEED_STEADY_WAIT, process->pid, .tid = thread->tid});
}

/* `watch` will find it asleep at a later scan, and so spares a busy program the cost. */
void thread_seek_wait(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	if (thread->state == THREAD_RUNNING && !thread->moved && !analysis->snapshot->settle &&
	    analysis_can_ask(analysis, REVISION_RESCUERS))
		is_steady(analysis, process, thread);
}

/* Whether it has been in its wait throughout, or has left it only to run signal handlers. */
static bool has_stayed(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	bool keeps_coming_back =
		thread->waiting_since && thread->waiting_since <= analysis->now - analysis->snapshot->settle;

	return ((thread->woke || keeps_coming_back) && is_steady(analysis, process, thread)) || !thread->woke;
}

/* A client of systemd never looks settled on a busy host. */
static bool is_settled(struct analysis *analysis, const struct node *node)
{
	const struct manager *system = snapshot_system_manager(analysis->snapshot);
	nsec_t limit = analysis->now - analysis->snapshot->settle;

	return node->thread->since <= limit ||
	       (node->thread->wait.kind == WAIT_POLL && node->thread->wait.value == 1 && system &&
	        system->jobs.count && analysis_started(analysis, node->process) <= limit);
}

static void expand_thread(struct analysis *analysis, struct node *node)
{
	static const expander expanders[WAIT_KINDS] = {
		[WAIT_IDLE] = idle_wait,         [WAIT_LOCK] = lock_wait,
		[WAIT_JOIN] = join_wait,         [WAIT_CHILD] = child_wait,
		[WAIT_SIGNAL] = signal_wait,     [WAIT_READ] = descriptor_wait,
		[WAIT_WRITE] = descriptor_wait,  [WAIT_POLL] = descriptor_wait,
		[WAIT_SELECT] = descriptor_wait, [WAIT_EPOLL] = descriptor_wait,
		[WAIT_EVENTS] = descriptor_wait, [WAIT_SPLICE] = descriptor_wait,
		[WAIT_FLOCK] = file_lock_wait,   [WAIT_RECORD_LOCK] = file_lock_wait,
	};
	enum wait_kind kind = node->thread->wait.kind;

	thread_seek_wait(analysis, node->process, node->thread);
	if (!thread_is_followed(node->process, node->thread) ||
	    !has_stayed(analysis, node->process, node->thread) || !is_settled(analysis, node))
		return;
	expanders[kind](analysis, node);
	if (!node->edges.count)
		return;
	if (wait_is_on_futex(&node->thread->wait))
		handlers_may_give_up(analysis, node);
	else
		handlers_may_free(analysis, node, node->process);
	/* Every wait but a lock's is a cancellation point. */
	if (kind != WAIT_LOCK && kind != WAIT_IDLE && !node->needs_all && !node->can_move)
		analysis_weak_edge(analysis, node, node->process);
}

struct node *thread_node(struct analysis *analysis, const struct process *process,
                         const struct thread *thread)
{
	return analysis_node(analysis, (uint64_t[3]){thread->tid},
	                     &(struct node){.type = NODE_THREAD, .process = process, .thread = thread},
	                     expand_thread);
}

/* A runtime's housekeeping threads wake from timed futex waits all the time, and that is no work. */
static bool is_at_work(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD && !thread_is_followed(process, thread) &&
		    thread->wait.kind != WAIT_IDLE &&
		    (thread->tid == process->pid || thread->wait.syscall != SYS_futex) &&
		    (thread->state == THREAD_RUNNING ||
		     thread->since > analysis->now - analysis->snapshot->min_age))
			return true;
	return false;
}

static void expand_process(struct analysis *analysis, struct node *node)
{
	const struct process *process = node->process;
	bool alone = process_live_threads(process) == 1;

	vec_foreach(thread, &process->threads)
		node->can_move |= thread->state != THREAD_DEAD && !thread_is_followed(process, thread);
	node->loosely =
		!alone && analysis_consult(analysis, process)->in_job && !is_at_work(analysis, process);
	if (node->can_move && !node->loosely)
		return;
	vec_foreach(thread, &process->threads)
		if (thread_is_followed(process, thread))
			analysis_edge(analysis, node, thread_node(analysis, process, thread),
			              alone ? "has only one thread, %s" : "is held up by %s");
}

struct node *process_node(struct analysis *analysis, const struct process *process)
{
	return analysis_node(analysis, (uint64_t[3]){process->pid},
	                     &(struct node){.type = NODE_PROCESS, .process = process}, expand_process);
}
