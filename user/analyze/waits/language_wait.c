#include "analyze/waits/language_wait.h"

#include <signal.h>

#include "analyze/graph/describe.h"
#include "analyze/waits/handlers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

/* Sets the key of a language's lock apart from that of a futex at the same address. */
#define OF_LANGUAGE UINT64_MAX

static bool names_whom(const struct language_wait *wait)
{
	return wait->kind == ON_LOCK || wait->kind == ON_PROCESS_END ||
	       ((wait->kind == ON_THREAD_END || wait->kind == ON_FUTURE) && wait->basis == HOLDER_RECORDED);
}

/* The kernel shows each such wait as a futex, unless it has caught the thread awake. */
const struct language_wait *language_wait_followed(struct analysis *analysis, const struct process *process,
                                                   const struct thread *thread)
{
	const struct language_thread *known =
		wait_is_on_futex(&thread->wait) && thread->wait.kind != WAIT_JOIN
			? language_thread_of(analysis, process, thread, false)
			: process_language_thread(process, thread);
	const struct language_wait *wait = known ? &known->wait : NULL;

	if (!wait || !names_whom(wait) || wait->times_out || thread->state == THREAD_STOPPED ||
	    thread->state == THREAD_DEAD)
		return NULL;
	return (wait->retries ? wait->is_confirmed
	                      : wait_is_on_futex(&thread->wait) && wait_is_indefinite(&thread->wait) &&
	                                !thread->woke)
	               ? wait
	               : NULL;
}

const struct thread *language_thread_at_rest(struct arena *arena, const struct thread *thread,
                                             const struct language_wait *wait)
{
	struct thread *copy;

	if (!wait->retries)
		return thread;
	copy = arena_copy(arena, thread, sizeof(*thread));
	copy->state = THREAD_ASLEEP;
	copy->moved = copy->woke = false;
	copy->wait = (struct wait){WAIT_IDLE, .call = SYSCALL_futex, .futex.address = wait->address};
	copy->since = MIN(wait->since ?: thread->since, thread->since);
	copy->since_is_lower_bound = true;
	return copy;
}

bool process_awaits_signals(struct analysis *analysis, const struct process *process)
{
	return !analysis_has_signals(analysis, process) ||
	       signals_caught_asynchronously(&process->signals) & ~SIGNAL_BIT(SIGINT);
}

/* What else may end the wait prevents a proof. */
static void add_doubts(struct analysis *analysis, struct node *node, const struct language_wait *wait)
{
	const struct process *process = node->process;
	const char *input;

	if (wait->anyone_may_end && node->rule.needs_all)
		node->rule.guessed = true;
	else if (wait->anyone_may_end)
		threads_weak_edge(analysis, node, process);
	handlers_may_give_up(analysis, node);
	if (!wait->handler_may_end)
		return;
	input = handlers_ordinary_input(analysis, process);
	node->rule.guessed |= input || process->signals.fact.state != FACT_KNOWN;
	node->rule.doubt = node->rule.doubt ?: input;
	if (signals_catch(&process->signals, SIGCHLD) && !node->rule.needs_all)
		family_weak_edge(analysis, node, process);
}

/* A holder that the look did not see, or that has ended, is about to let go. */
static void add_holders(struct analysis *analysis, struct node *node, const struct language_wait *wait,
                        const char *why)
{
	node->rule.needs_all = wait->needs_all;
	vec_foreach(tid, &wait->holders) {
		const struct thread *holder = process_find_thread(node->process, *tid);

		if (holder)
			analysis_edge(analysis, node, thread_node(analysis, node->process, holder), why);
		else if (!wait->needs_all)
			node_can_move(node, MOVE_UNSEEN_HOLDER);
	}
}

void language_lock_lost_holder(struct analysis *analysis, struct node *lock, const char *holder)
{
	struct chain_node gone = describe_process(analysis, lock->process);

	gone.type = NODE_THREAD;
	gone.name = holder;
	lock->rule.dead_end = true;
	analysis_make_cause(analysis, lock, KIND_DEAD_OWNER);
	vec_push(analysis->arena, &lock->cause->links,
	         (struct link){describe_node(analysis, lock), gone,
	                       arena_printf(analysis->arena,
	                                    lock->rule.guessed ? "seems to be held by %s" : "is held by %s",
	                                    holder),
	                       .guessed = lock->rule.guessed});
}

static const char *holder_phrase(const struct language_wait *wait)
{
	if (wait->basis == HOLDER_RECORDED)
		return wait->needs_all ? "is held for reading by %s" : "is held by %s";
	if (wait->basis == HOLDER_INFERRED)
		return wait->anyone_may_end ? "is held by %s, in a `with` block"
		                            : "lets no reader pass the writer that waits, %s";
	return wait->holders.count > 1 ? "names no owner, and may be held by %s"
	                               : "names no owner, but is probably held by %s";
}

/* A plain lock of Python is also used as a signal, which a handler or any thread may send. */
static void expand_unclaimed(struct analysis *analysis, struct node *lock)
{
	if (lock->process->language.language != LANGUAGE_PYTHON || !lock->language_wait->anyone_may_end ||
	    process_awaits_signals(analysis, lock->process))
		return node_can_move(lock, MOVE_NO_WAKER_FOUND);
	lock->rule.guessed = true;
	analysis_edge(analysis, lock, process_node(analysis, lock->process),
	              "names no owner, and could be released only by a thread of %s");
}

/* A child with threads of its own can have lost a lock at the fork only to a parent that has threads too. */
static bool may_have_inherited(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = process->forked ? analysis_process(analysis, process->parent) : NULL;

	return process->forked &&
	       (process_live_threads(process) == 1 ||
	        (parent && process_live_threads(parent) > 1 && text_is(parent->name, process->name)));
}

static void expand_lock(struct analysis *analysis, struct node *lock)
{
	const struct language_wait *wait = lock->language_wait;
	const struct process *process = lock->process;

	lock->rule.guessed = wait->basis == HOLDER_GUESSED ||
	                     (wait->basis == HOLDER_INFERRED && process->language.language == LANGUAGE_JAVA);
	if (wait->shared_id)
		return shared_lock_expand(analysis, lock);
	if (!wait->basis)
		return expand_unclaimed(analysis, lock);
	if (wait->basis == HOLDER_GUESSED && process_live_threads(process) == 1 &&
	    process_awaits_signals(analysis, process))
		return node_can_move(lock, MOVE_NO_WAKER_FOUND);
	if (!wait->holder_is_gone)
		return add_holders(analysis, lock, wait, holder_phrase(wait));
	if (may_have_inherited(analysis, process))
		lock_was_inherited(analysis, lock, NULL, NULL);
	else if (wait->basis == HOLDER_GUESSED && process_live_threads(process) > 1)
		return expand_unclaimed(analysis, lock);
	else
		language_lock_lost_holder(
			analysis, lock,
			wait->departed ? arena_printf(analysis->arena, "thread %s (exited)", wait->departed)
				       : "a thread that has exited");
	add_doubts(analysis, lock, wait);
}

struct node *language_lock_node(struct analysis *analysis, const struct process *process,
                                const struct thread *waiter, const struct language_wait *wait)
{
	return analysis_node(analysis,
	                     (uint64_t[3]){wait->shared_id ? 0 : process->pid,
	                                   wait->shared_id ?: wait->address, OF_LANGUAGE},
	                     &(struct node){.type = NODE_LOCK,
	                                    .name = wait->type ?: "lock",
	                                    .process = process,
	                                    .waiter = waiter,
	                                    .address = wait->address,
	                                    .language_wait = wait},
	                     expand_lock);
}

static void add_child(struct analysis *analysis, struct node *node)
{
	struct thread parent = *node->thread;
	struct node stand_in = {NODE_THREAD, .process = node->process, .thread = &parent};

	parent.wait = (struct wait){WAIT_CHILD, .child = node->language_wait->number};
	if (parent.wait.child)
		child_wait(analysis, &stand_in);
	node->edges = stand_in.edges;
}

static void expand_thread(struct analysis *analysis, struct node *node)
{
	const struct language_wait *wait = node->language_wait;

	if (!wait->is_confirmed && node->thread->since > analysis->now - analysis->snapshot->settle)
		return node_can_move(node, MOVE_TOO_YOUNG);
	if (wait->kind == ON_LOCK)
		analysis_edge(analysis, node, language_lock_node(analysis, node->process, node->thread, wait),
		              "waits for %s");
	else if (wait->kind == ON_PROCESS_END)
		add_child(analysis, node);
	else
		add_holders(analysis, node, wait,
		            wait->kind == ON_FUTURE ? "waits for the result of a task that %s runs"
		                                    : "waits for %s to end");
	if (node->edges.count)
		add_doubts(analysis, node, wait);
}

struct node *language_thread_node(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread)
{
	const struct language_wait *wait = language_wait_followed(analysis, process, thread);

	if (!wait)
		return NULL;
	return analysis_find_thread_node(analysis, thread)
	               ?: analysis_node(analysis, (uint64_t[3]){thread->tid},
	                                &(struct node){.type = NODE_THREAD,
	                                               .process = process,
	                                               .thread = language_thread_at_rest(analysis->arena,
	                                                                                 thread, wait),
	                                               .language_wait = wait},
	                                expand_thread);
}

/* A main thread that joins its workers is how many a server idles. */
static bool may_be_in_cycle(struct analysis *analysis, const struct process *process,
                            const struct language_wait *wait)
{
	vec_foreach(tid, &wait->holders) {
		const struct thread *holder = process_find_thread(process, *tid);

		if (holder && language_wait_followed(analysis, process, holder))
			return true;
	}
	return wait->kind == ON_LOCK;
}

void language_waits_seed(struct analysis *analysis, const struct process *process, bool victims)
{
	/* Which language cannot be read is worth knowing of a process that was asked about. */
	if (analysis->snapshot->scoped && process->in_scope && !analysis->snapshot->settle)
		analysis_has_language_threads(analysis, process, false);
	foreach_thread_or_goroutine(thread, process) {
		const struct language_wait *wait = language_wait_followed(analysis, process, thread);

		if (wait && (victims || may_be_in_cycle(analysis, process, wait)))
			thread_node(analysis, process, thread);
	}
}
