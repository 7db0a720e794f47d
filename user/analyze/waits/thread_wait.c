/* The nodes of processes and threads. A process can move if any of its threads can, and a thread's edges
 * depend on its kind of wait. */
#include "analyze/waits/bystanders.h"
#include "analyze/waits/handlers.h"
#include "analyze/waits/kernel_wait.h"
#include "analyze/waits/language_wait.h"
#include "analyze/waits/spin_wait.h"
#include "analyze/waits/timers.h"
#include "analyze/waits/udev_wait.h"
#include "analyze/waits/waits.h"

#define AS_FUNCTION(id, saved_as, object, reader, add_edges, traits) [WAIT_##id] = (add_edges),
static const expander add_edges_of_kind[WAIT_KINDS] = {WAIT_KIND_TABLE(AS_FUNCTION)};

void no_edges(unused struct analysis *analysis, unused struct node *node)
{
}

/* Nothing can release a private lock that a forked child's only thread waits for, however often it tries
 * again. A condition variable or a semaphore, which is an ordinary way to sleep, mostly waits on 0. Evidence
 * has 0 for every idle wait, so there a stack that was read stands in for the value. */
static bool may_retry_inherited_lock(const struct process *process, const struct thread *thread)
{
	const struct wait *wait = wait_at_first_look(thread);

	return process->forked && process->threads.count == 1 && wait_will_time_out(wait) &&
	       wait_is_on_futex(wait) && !wait->futex.shared && thread->state != THREAD_STOPPED &&
	       (wait->futex.expected || thread->stack_fact.state);
}

bool thread_is_followed(const struct process *process, const struct thread *thread)
{
	if (may_retry_inherited_lock(process, thread) || thread_spins_on_lock(process, thread))
		return true;
	return wait_is_indefinite(&thread->wait) &&
	       (thread->wait.kind != WAIT_IDLE || idle_wait_may_hide_lock(process, thread));
}

void threads_weak_edge(struct analysis *analysis, struct node *from, const struct process *process)
{
	if (process_live_threads(process) > 1)
		vec_push(analysis->arena, &from->edges,
		         (struct edge){process_node(analysis, process), NULL, true});
}

bool thread_keeps_waking(struct analysis *analysis, const struct node *node)
{
	return node->thread->steady_fact.state == FACT_KNOWN || thread_is_goroutine(node->thread) ||
	       (node->language_wait && node->language_wait->retries) ||
	       (wait_is_on_futex(&node->thread->wait) && process_timers(analysis, node->process)->handled_at);
}

static bool is_steady(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	return analysis_has_signals(analysis, process) && signals_caught_asynchronously(&process->signals) &&
	       analysis_has(analysis, thread->steady_fact,
	                    (struct need){NEED_STEADY_WAIT, process->pid, .tid = thread->tid});
}

/* Only a single scan samples the thread. `watch` will find it asleep at a later scan, and so avoids the cost
 * of sampling a busy program. */
void thread_seek_wait(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	if (thread->state == THREAD_RUNNING && !thread->moved && !analysis->snapshot->settle &&
	    analysis_has_revision(analysis, REVISION_RESCUERS))
		is_steady(analysis, process, thread);
}

/* Whether the thread has been in its wait throughout, or has left it only to run signal handlers. */
static bool has_stayed(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	bool keeps_coming_back =
		thread->waiting_since && thread->waiting_since <= analysis->now - analysis->snapshot->settle;

	return ((thread->woke || keeps_coming_back) && is_steady(analysis, process, thread)) || !thread->woke;
}

/* Whether the wait is old enough to follow. On a busy host systemd keeps waking its clients, so for a likely
 * client the age of its process counts instead. */
static bool is_settled(struct analysis *analysis, const struct node *node)
{
	const struct manager *system = snapshot_system_manager(analysis->snapshot);
	nsec_t limit = analysis->now - analysis->snapshot->settle;

	return node->thread->since <= limit ||
	       (node->thread->wait.kind == WAIT_POLL && node->thread->wait.fd_set.count == 1 && system &&
	        system->jobs.count && analysis_started(analysis, node->process) <= limit);
}

/* Returns MOVE_NO_REASON if the thread's wait is to be followed. */
static enum move_reason reason_not_to_follow(struct analysis *analysis, const struct node *node)
{
	if (!thread_is_followed(node->process, node->thread))
		return move_reason_of_thread(node->thread);
	if (!has_stayed(analysis, node->process, node->thread))
		return MOVE_WOKE;
	return is_settled(analysis, node) ? MOVE_NO_REASON : MOVE_TOO_YOUNG;
}

static void expand_thread(struct analysis *analysis, struct node *node)
{
	if (kernel_wait_is_followed(analysis, node->process, node->thread))
		return kernel_wait_add_edges(analysis, node);
	if (udev_wait_is_followed(analysis, node->process))
		return udev_wait(analysis, node);
	if (spin_wait(analysis, node))
		return;
	thread_seek_wait(analysis, node->process, node->thread);
	node_can_move(node, reason_not_to_follow(analysis, node));
	if (node->rule.can_move)
		return;
	add_edges_of_kind[node->thread->wait.kind](analysis, node);
	if (!node->edges.count)
		return;
	if (wait_is_on_futex(&node->thread->wait))
		handlers_may_give_up(analysis, node);
	else
		handlers_may_free(analysis, node, node->process);
	/* Another thread of the process could cancel it. */
	if (wait_has(&node->thread->wait, CANCELLABLE) && !node->rule.needs_all && !node->rule.can_move)
		threads_weak_edge(analysis, node, node->process);
}

static void expand_retrying_thread(struct analysis *analysis, struct node *node)
{
	if (analysis_has_revision(analysis, REVISION_ANSWERS) && is_settled(analysis, node))
		inherited_lock_wait(analysis, node);
	if (!node->edges.count && !spin_wait(analysis, node))
		node_can_move(node, MOVE_DEADLINE);
}

/* The thread wakes at each timeout, so its node gets a copy of it as the first look found it. The lock has
 * been out of its reach since the fork. */
static struct node *retrying_thread_node(struct analysis *analysis, const struct process *process,
                                         const struct thread *thread)
{
	struct thread *copy = arena_copy(analysis->arena, thread, sizeof(*thread));

	copy->wait = *wait_at_first_look(thread);
	copy->moved = copy->since_is_lower_bound = false;
	copy->since = analysis_started(analysis, process);
	return analysis_node(analysis, (uint64_t[3]){thread->tid},
	                     &(struct node){.type = NODE_THREAD, .process = process, .thread = copy},
	                     expand_retrying_thread);
}

struct node *thread_node(struct analysis *analysis, const struct process *process,
                         const struct thread *thread)
{
	struct node *of_language = language_thread_node(analysis, process, thread);

	if (of_language)
		return of_language;
	if (may_retry_inherited_lock(process, thread))
		return retrying_thread_node(analysis, process, thread);
	return analysis_node(analysis, (uint64_t[3]){thread->tid},
	                     &(struct node){.type = NODE_THREAD, .process = process, .thread = thread},
	                     expand_thread);
}

/* A runtime's housekeeping threads wake from timed futex waits all the time, which does not
 * count as progress. */
static bool is_at_work(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD && !thread_is_followed(process, thread) &&
		    wait_indefinite_kind(&thread->wait) != WAIT_IDLE &&
		    (thread->tid == process->pid || thread->wait.call != SYSCALL_futex) &&
		    (thread->state == THREAD_RUNNING ||
		     thread->since > analysis->now - analysis->snapshot->min_age))
			return true;
	return false;
}

const char *thread_link_phrase(const struct process *process, const struct thread *thread)
{
	return thread->tid == process->pid ? "is blocked in its main thread" : "has a blocked thread: %s";
}

static bool has_edges(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	return thread_is_followed(process, thread) || kernel_wait_is_followed(analysis, process, thread) ||
	       language_wait_followed(analysis, process, thread) || udev_wait_is_followed(analysis, process);
}

static void expand_process(struct analysis *analysis, struct node *node)
{
	const struct process *process = node->process;
	bool alone = process_live_threads(process) == 1;

	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD && !has_edges(analysis, process, thread))
			node_can_move(node, move_reason_of_thread(thread));
	if (!process_live_thread(process))
		node_can_move(node, MOVE_EXITED);
	node->rule.is_loose =
		!alone && analysis_consult(analysis, process)->in_job && !is_at_work(analysis, process);
	if (node->rule.can_move && !node->rule.is_loose)
		return;
	vec_foreach(thread, &process->threads)
		if (has_edges(analysis, process, thread))
			analysis_edge(analysis, node, thread_node(analysis, process, thread),
			              thread_link_phrase(process, thread));
}

struct node *process_node(struct analysis *analysis, const struct process *process)
{
	return analysis_node(analysis, (uint64_t[3]){process->pid},
	                     &(struct node){.type = NODE_PROCESS, .process = process}, expand_process);
}
