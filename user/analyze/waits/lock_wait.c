/* Waits for a lock. The runtime (runtime/runtime.h) identifies the lock and its owner, and this file adds the
 * nodes and edges. */
#include "analyze/graph/describe.h"
#include "analyze/graph/language.h"
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"

const struct lock_words *lock_words_of(struct analysis *analysis, const struct node *waiter)
{
	const struct process *process = waiter->process;
	uint64_t address = waiter->thread->wait.futex.address;
	const struct lock_words *words = process_find_lock(process, address);

	return analysis_has(analysis, words ? words->fact : (struct fact){},
	                    (struct need){NEED_LOCK, process->pid, waiter->thread->tid, .which = address})
	               ? words
	               : NULL;
}

static struct lock_identity identify(const struct process *process, const struct thread *waiter)
{
	return runtime_of(process)->identify_lock(process, waiter,
	                                          process_find_lock(process, waiter->wait.futex.address));
}

/* A lock that records no owner is stuck only if its whole process is. */
void lock_with_unknown_owner(struct analysis *analysis, struct node *lock, bool renewed_at_fork)
{
	const struct process *process = lock->process;

	if (process->forked && process_live_threads(process) == 1 && !renewed_at_fork)
		lock_was_inherited(analysis, lock, NULL, NULL);
	else
		analysis_edge(analysis, lock, process_node(analysis, process),
		              "names no owner, and could be released only by a thread of %s");
	lock->has_no_owner = true;
}

static void expand_lock(struct analysis *analysis, struct node *lock)
{
	struct lock_identity identity = identify(lock->process, lock->waiter);

	switch (identity.owner) {
	case OWNER_RECORDED:
		lock_owned_by(analysis, lock, identity.owner_tid);
		break;
	case OWNER_IN_RUNTIME:
		libc_lock_expand(analysis, lock);
		break;
	case OWNER_UNKNOWN:
		lock_with_unknown_owner(analysis, lock, identity.renewed_at_fork);
		break;
	case NOT_A_LOCK:
		break;
	}
}

static void note_unprovable(struct analysis *analysis, const struct node *waiter)
{
	const struct process *process = waiter->process;

	if (analysis->snapshot->scoped || analysis_is_old_enough(analysis, waiter->thread->since))
		analysis_gap(analysis,
		             (struct gap){GAP_LIBC,
		                          arena_printf(analysis->arena, "locks of pid %d (%s)", process->pid,
		                                       process->name),
		                          "a thread waits for a lock, but owners can be proven only in "
		                          "64-bit programs that use a shared glibc",
		                          .pid = process->pid, .blind = analysis->snapshot->scoped});
}

static struct node *leaked_lock(struct analysis *analysis, const struct node *waiter)
{
	const struct process_libc *libc = &waiter->process->libc;
	uint64_t address = waiter->thread->wait.futex.address;

	if (address != libc->list_lock && address != libc->main_arena_lock &&
	    !frames_in_allocator(&waiter->thread->stack))
		return NULL;
	return fork_leak_node(analysis, waiter->process);
}

/* Until it calls exec, the child of a vfork shares its parent's memory, and so the threads that
 * hold its locks. */
static bool borrows_memory(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = process->forked ? analysis_process(analysis, process->parent) : NULL;

	for (size_t i = 0; parent && i < parent->threads.count; i++) {
		const struct thread *thread = &parent->threads.items[i];
		enum syscall_id call = thread->wait.call;

		if (call == SYSCALL_vfork || call == SYSCALL_clone || call == SYSCALL_clone3)
			return true;
	}
	return false;
}

void lock_wait(struct analysis *analysis, struct node *node)
{
	const struct process *process = node->process;
	const struct wait *wait = &node->thread->wait;
	const struct lock_words *words = lock_words_of(analysis, node);
	bool has_libc = analysis_has_libc(analysis, process),
	     has_stack = analysis_has_stack(analysis, process, node->thread);
	struct lock_identity identity;
	struct node template, *lock;

	/* A changed word means that a wake-up is on its way. */
	if (!words || !has_libc || !has_stack ||
	    (!wait->futex.inherits && words->word != (uint32_t)wait->futex.expected))
		return;
	if (borrows_memory(analysis, process))
		return;
	if (words->is_thread_id || words->joined) {
		join_wait(analysis, node);
		threads_weak_edge(analysis, node, process);
		return;
	}
	identity = identify(process, node->thread);
	if (!runtime_of(process)->proves_owners && !identity.may_be_idle)
		note_unprovable(analysis, node);
	if (identity.owner == NOT_A_LOCK)
		return;
	template = (struct node){.type = NODE_LOCK,
	                         .name = identity.name,
	                         .process = process,
	                         .waiter = node->thread,
	                         .address = identity.address ?: wait->futex.address,
	                         .role = identity.may_be_idle ? ROLE_MAY_BE_IDLE : ROLE_PLAIN,
	                         .rule.guessed = identity.guessed};
	lock = leaked_lock(analysis, node)
	               ?: analysis_node(analysis, (uint64_t[3]){process->pid, template.address}, &template,
	                                expand_lock);
	analysis_edge(analysis, node, lock, "waits for %s");
}

static bool looks_inherited(struct analysis *analysis, const struct node *node)
{
	const struct stack *stack = &node->thread->stack;
	bool has_words = lock_words_of(analysis, node), has_libc = analysis_has_libc(analysis, node->process);
	struct lock_identity identity;

	if (!analysis_has_stack(analysis, node->process, node->thread) || !has_words || !has_libc)
		return false;
	identity = identify(node->process, node->thread);
	if (identity.owner == OWNER_RECORDED)
		return identity.owner_tid != node->thread->ns_tid;
	return identity.owner == OWNER_UNKNOWN &&
	       (identity.address || frames_name_a_lock(stack) || frames_in_other_allocator(stack));
}

void inherited_lock_wait(struct analysis *analysis, struct node *node)
{
	if (node->thread->wait.kind == WAIT_IDLE)
		orphaned_wait(analysis, node);
	else if (looks_inherited(analysis, node))
		lock_wait(analysis, node);
	vec_foreach(edge, &node->edges) {
		edge->to->rule.guessed = true;
		edge->to->rule.doubt =
			"The wait has a timeout, so the program may give up, but it cannot get the lock.";
	}
}

/* The futex's variable is "cache+0x8" where the lock is "cache". */
static const char *variable_of_lock(struct arena *arena, const struct lock_words *words, uint64_t address)
{
	const char *plus = words->variable ? strrchr(words->variable, '+') : NULL;
	uint64_t offset;

	if (words->address == address || !words->variable)
		return words->variable;
	if (!plus)
		return NULL;
	offset = strtoull(plus + 1, NULL, 16) - (words->address - address);
	return arena_printf(arena, offset ? "%.*s+%#" PRIx64 : "%.*s", (int)(plus - words->variable),
	                    words->variable, offset);
}

static struct chain_node describe_language_lock(struct arena *arena, const struct node *node)
{
	const struct language_wait *wait = node->language_wait;
	const char *name = wait->type ? language_wait_object(arena, wait) : node->name;
	bool is_unique = text_is(wait->type, "the GIL") ||
	                 (wait->variable &&
	                  text_in(wait->type, "the import lock of module", "the initialisation of class"));

	return (struct chain_node){NODE_LOCK,
	                           is_unique ? arena_printf(arena, "%s in pid %d", name, node->process->pid)
	                                     : arena_printf(arena, "%s at 0x%" PRIx64 " in pid %d", name,
	                                                    node->address, node->process->pid),
	                           .pid = node->process->pid, .address = node->address};
}

struct chain_node describe_lock_node(struct analysis *analysis, const struct node *node)
{
	const struct lock_words *words =
		node->waiter ? process_find_lock(node->process, node->waiter->wait.futex.address) : NULL;
	const char *variable = NULL;

	if (node->language_wait)
		return describe_language_lock(analysis->arena, node);
	if (words &&
	    (words->address == node->address ||
	     (words->rwlock_address == node->address && analysis_has_revision(analysis, REVISION_ANSWERS))) &&
	    analysis_has(analysis, words->variable_fact,
	                 (struct need){NEED_LOCK_NAME, node->process->pid, .which = words->address}))
		variable = variable_of_lock(analysis->arena, words, node->address);
	return (struct chain_node){
		NODE_LOCK,
		!node->waiter || !node->address
			? arena_printf(analysis->arena, "the %s of pid %d", node->name, node->process->pid)
			: arena_printf(analysis->arena, "%s %s%s0x%" PRIx64 " in pid %d", node->name,
	                               variable ?: "", variable ? " at " : "", node->address,
	                               node->process->pid),
		.pid = node->process->pid, .address = node->address};
}
