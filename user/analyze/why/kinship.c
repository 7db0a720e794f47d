#include "analyze/why/kinship.h"

#include "base/text.h"

enum {
	DEEPEST_FAMILY = 64,
	PID_WRAP = 16384 /* a pid that is lower by this much was given out after pids began again */
};

bool kinship_is_ancestor(const struct snapshot *snapshot, const struct process *ancestor,
                         const struct process *process)
{
	for (int depth = 0; process && depth < DEEPEST_FAMILY; depth++) {
		if (process->parent == ancestor->pid)
			return true;
		process = snapshot_find_process(snapshot, process->parent);
	}
	return false;
}

/* Without BPF a subreaper cannot be seen, but a user's systemd is one. */
static bool adopts(const struct process *process)
{
	return process &&
	       (process->ns_pid == 1 || process->is_subreaper || text_is(process->name, "systemd"));
}

bool kinship_may_be_orphan(const struct snapshot *snapshot, const struct process *process)
{
	return process->parent == 1 || adopts(snapshot_find_process(snapshot, process->parent));
}

/* Either the waiter made the pipe, to read a command's output, or it is the next stage of a pipeline whose
 * shell is still there. */
const struct process *kinship_maker_of(const struct snapshot *snapshot, const struct process *waiter,
                                       const struct awaited *pipe)
{
	return pipe->descriptor.fd > STDERR_FILENO ? waiter : snapshot_find_process(snapshot, waiter->parent);
}

/* A holder that is the maker's own child was not left behind. That also covers a daemon and its logger, which
 * have both been adopted. */
bool kinship_left_with_pipe(const struct snapshot *snapshot, const struct process *holder,
                            const struct process *waiter, const struct awaited *pipe)
{
	const struct process *maker = kinship_maker_of(snapshot, waiter, pipe);

	return maker && pipe->descriptor.kind == DESCRIPTOR_PIPE && kinship_may_be_orphan(snapshot, holder) &&
	       holder != waiter && holder->parent != maker->pid && holder->start >= maker->start &&
	       !kinship_is_ancestor(snapshot, holder, waiter);
}

/* Pids rise, so a holder with a lower pid than the lock's taker is the shell that ran `flock 9` for itself.
 * In a container the kernel does not name a taker that has exited, and any shell is taken for such a one. */
static bool left_with_lock(const struct snapshot *snapshot, const struct holding *holding)
{
	const struct file_lock *lock = &holding->descriptor->lock;
	const struct process *holder = holding->process;

	return lock->whole_file && kinship_may_be_orphan(snapshot, holder) &&
	       (lock->taker ? lock->taker < holder->pid || lock->taker - holder->pid > PID_WRAP
	                    : holder->forked || !process_is_shell(holder));
}

bool kinship_all_left_behind(const struct snapshot *snapshot, const holding_vec *holdings,
                             const struct process *waiter, const struct awaited *awaited)
{
	cleanup(arena_free) struct arena arena = {};
	struct table holders = {};

	vec_foreach(holding, holdings)
		table_set_number(&arena, &holders, holding->process->pid, holding);
	vec_foreach(holding, holdings) {
		if (holding->process == waiter)
			return false;
		if (!table_get_number(&holders, holding->process->parent) &&
		    !(holding->descriptor->kind == DESCRIPTOR_FILE
		              ? left_with_lock(snapshot, holding)
		              : kinship_left_with_pipe(snapshot, holding->process, waiter, awaited)))
			return false;
	}
	return holdings->count;
}
