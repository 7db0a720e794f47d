/* Which lock a futex wait is for. Its words alone mislead, so the operation, the value and the caller must
 * agree. */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "analyze/waits/thread_ids.h"
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "model/mapping.h"
#include "runtime/glibc/frames.h"

enum {
	CONTENDED = 2
};

static const struct lock_words *words_at(struct analysis *analysis, const struct node *waiter)
{
	const struct process *process = waiter->process;
	uint64_t address = waiter->thread->wait.address;
	const struct lock_words *words = process_find_lock(process, address);

	return analysis_has(analysis, words ? words->fact : FACT_UNASKED,
	                    (struct need){NEED_LOCK, process->pid, waiter->thread->tid, .which = address})
	               ? words
	               : NULL;
}

static const struct lock_words *words_of(const struct node *lock)
{
	return process_find_lock(lock->process, lock->thread->wait.address);
}

static void expand_mutex(struct analysis *analysis, struct node *lock)
{
	const struct wait *wait = &lock->thread->wait;
	const struct lock_words *words = words_of(lock);
	bool owner_in_word = wait->inherits || wait->value != CONTENDED;

	/* The kernel keeps its own record of these, or other processes do. */
	lock->guessed |= wait->shared || owner_in_word;
	lock_owned_by(analysis, lock,
	              owner_in_word ? (int)(words->word & FUTEX_TID_MASK) : words->mutex_owner);
}

static void expand_rwlock(struct analysis *analysis, struct node *lock)
{
	lock->guessed = lock->thread->wait.shared;
	lock_owned_by(analysis, lock, words_of(lock)->rwlock_writer);
}

static void expand_stream_lock(struct analysis *analysis, struct node *lock)
{
	lock_owned_by(analysis, lock, words_of(lock)->stream_owner ?: -1);
}

/* With no owner to read, it is stuck only if the whole process is. */
static void expand_opaque_lock(struct analysis *analysis, struct node *lock)
{
	const struct process *process = lock->process;

	/* glibc starts an initialiser afresh in a child, so one that is under way there is the child's own.
	 */
	if (process->forked && process_live_threads(process) == 1 &&
	    !frames_pass_through(&lock->thread->stack, "pthread_once"))
		lock_was_inherited(analysis, lock, NULL, NULL);
	else
		analysis_edge(analysis, lock, process_node(analysis, process),
		              "names no owner, and could be released only by a thread of %s");
}

static struct node foreign_lock(struct analysis *analysis, const struct node *waiter,
                                const struct lock_words *words, expander *expand)
{
	const struct process *process = waiter->process;
	const struct wait *wait = &waiter->thread->wait;
	bool like_glibc = process->libc.family != LIBC_MUSL && wait->plain && wait->value == CONTENDED &&
	                  words->mutex_owner > 1;
	/* musl's condition variables and joins, and Go's runtime, wait for a 2 as well. */
	struct node lock = {.name = like_glibc ? "mutex" : "lock",
	                    .guessed = true,
	                    .may_be_idle = !like_glibc && wait->plain && wait->value == CONTENDED};

	*expand = like_glibc ? expand_mutex : expand_opaque_lock;
	if (!lock.may_be_idle &&
	    (analysis->snapshot->scoped || analysis_is_old_enough(analysis, waiter->thread->since)))
		analysis_gap(analysis,
		             (struct gap){GAP_LIBC,
		                          arena_printf(analysis->arena, "locks of pid %d (%s)", process->pid,
		                                       process->name),
		                          "a thread waits for a lock, but owners can be proven only in "
		                          "64-bit programs that use a shared glibc",
		                          .pid = process->pid, .blind = analysis->snapshot->scoped});
	return lock;
}

static bool is_idle_call(const struct stack *stack)
{
	/* Up to 2.24 these wait on counters, which can be 2 by chance. */
	return text_after(stack->frames.items[0].function, "pthread_cond_") ||
	       frames_pass_through(stack, "pthread_barrier_") || frames_pass_through(stack, "sem_");
}

/* A stack that is cut short inside libc may be a damaged one, of any lock. */
static bool is_libc_at_work(const struct stack *stack)
{
	return module_is_c_runtime(stack->frames.items[0].module) &&
	       !text_is(stack->frames.items[0].function, "__lll_lock_wait") &&
	       (stack->complete || frames_caller(stack)) && !frames_pass_through(stack, "syscall") &&
	       !frames_pass_through(stack, "pthread_rwlock_");
}

/* Sets `expand` to NULL if this is no wait for a lock. */
static struct node glibc_lock(const struct node *waiter, const struct lock_words *words, expander *expand)
{
	const struct stack *stack = &waiter->thread->stack;
	const struct wait *wait = &waiter->thread->wait;
	bool usual = wait->plain && wait->value == CONTENDED;

	*expand = NULL;
	if (!stack->frames.count || is_idle_call(stack))
		return (struct node){};
	if (frames_pass_through(stack, "pthread_rwlock_") && words->rwlock_writer) {
		*expand = expand_rwlock;
		return (struct node){.name = "rwlock", .address = words->rwlock_address};
	}
	if ((wait->plain || wait->inherits) &&
	    (frames_pass_through(stack, "pthread_mutex_lock") || frames_pass_through(stack, "mtx_lock") ||
	     frames_pass_through(stack, "__pthread_mutex_") ||
	     (usual && frames_pass_through(stack, "pthread_cond_")))) {
		*expand = expand_mutex;
		return (struct node){.name = "mutex"};
	}
	if (usual && !wait->shared && is_libc_at_work(stack)) {
		*expand = words->is_stream_lock && !frames_in_allocator(stack) ? expand_stream_lock
		                                                               : libc_lock_expand;
		return (struct node){.name = *expand == expand_stream_lock ? "stream lock" : "libc lock"};
	}
	/* Others can wake a shared futex. A C++ static's guard only looks like one. */
	if (!wait->shared || frames_pass_through(stack, "syscall"))
		*expand = wait->shared && wait->value <= 3 ? NULL : expand_opaque_lock;
	return (struct node){.name = frames_pass_through(stack, "pthread_rwlock_") ? "rwlock"
	                             : frames_pass_through(stack, "pthread_once")  ? "one-time initialiser"
	                                                                           : "lock",
	                     .guessed = true};
}

static struct node *leaked_lock(struct analysis *analysis, const struct node *waiter)
{
	const struct process_libc *libc = &waiter->process->libc;
	uint64_t address = waiter->thread->wait.address;

	if (address != libc->list_lock && address != libc->main_arena_lock &&
	    !frames_in_allocator(&waiter->thread->stack))
		return NULL;
	return fork_leak_node(analysis, waiter->process);
}

/* Until it calls exec, the child of a vfork shares its parent's memory, and so the threads that hold its
 * locks. */
static bool borrows_memory(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = process->forked ? analysis_process(analysis, process->parent) : NULL;

	for (size_t i = 0; parent && i < parent->threads.count; i++) {
		const struct thread *thread = &parent->threads.items[i];
		int call = thread->wait.syscall;

		if (call == SYS_vfork || call == SYS_clone || call == SYS_clone3)
			return true;
	}
	return false;
}

void lock_wait(struct analysis *analysis, struct node *node)
{
	const struct process *process = node->process;
	const struct wait *wait = &node->thread->wait;
	const struct lock_words *words = words_at(analysis, node);
	bool has_libc = analysis_has_libc(analysis, process),
	     has_stack = analysis_has_stack(analysis, process, node->thread);
	struct node template, *lock;
	expander expand;

	/* A changed word means that a wake-up is on its way. */
	if (!words || !has_libc || !has_stack || (!wait->inherits && words->word != (uint32_t)wait->value))
		return;
	if (borrows_memory(analysis, process))
		return;
	if (words->is_thread_id || words->joined) {
		join_wait(analysis, node);
		analysis_weak_edge(analysis, node, process);
		return;
	}
	template = process->libc.family == LIBC_GLIBC ? glibc_lock(node, words, &expand)
	                                              : foreign_lock(analysis, node, words, &expand);
	if (!expand || (wait->shared && process->libc.family != LIBC_GLIBC))
		return;
	template.type = NODE_LOCK;
	template.process = process;
	template.thread = node->thread;
	template.address = template.address ?: wait->address;
	lock = leaked_lock(analysis, node)
	               ?: analysis_node(analysis, (uint64_t[3]){process->pid, template.address}, &template,
	                                expand);
	analysis_edge(analysis, node, lock, "waits for %s");
}

/* The words come first, which spares idle threads an unwind. */
void disguised_lock_wait(struct analysis *analysis, struct node *node)
{
	const struct lock_words *words = words_at(analysis, node);
	const char *call = words && words->rwlock_writer ? "pthread_rwlock_" : "pthread_once";

	if (words &&
	    (words->rwlock_writer || (wait_may_be_for_once(&node->thread->wait) &&
	                              words->word == (uint32_t)node->thread->wait.value)) &&
	    analysis_has_stack(analysis, node->process, node->thread) &&
	    frames_pass_through(&node->thread->stack, call))
		lock_wait(analysis, node);
}

/* Which mutex it was cannot be read any more. */
void refused_lock_wait(struct analysis *analysis, struct node *node)
{
	struct node lock = {.type = NODE_LOCK,
	                    .name = "priority-inheriting mutex",
	                    .process = node->process,
	                    .thread = node->thread,
	                    .guessed = true};

	if (analysis_has_stack(analysis, node->process, node->thread) &&
	    frames_pass_through(&node->thread->stack, "pthread_mutex_lock"))
		analysis_edge(analysis, node,
		              analysis_node(analysis,
		                            (uint64_t[3]){node->process->pid, node->thread->wait.address},
		                            &lock, expand_opaque_lock),
		              "was refused %s by the kernel, as a deadlock, and sleeps for good");
}

void join_wait(struct analysis *analysis, struct node *node)
{
	const struct wait *wait = &node->thread->wait;
	const struct lock_words *words = process_find_lock(node->process, wait->address);
	const struct thread *joined = thread_ids_find(analysis, node->process,
	                                              words && words->joined ? words->joined : wait->value);

	if (!joined)
		thread_ids_are_known(analysis, node->process);
	if (!joined || !thread_is_followed(node->process, joined))
		return;
	words = words_at(analysis, node);
	node->guessed = node->process->is_32_bit;
	if (words && words->word == (uint32_t)wait->value &&
	    (words->is_thread_id || words->joined || node->guessed))
		analysis_edge(analysis, node, thread_node(analysis, node->process, joined),
		              "waits for %s to end");
}
