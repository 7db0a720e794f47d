#include "analyze/why/suspects.h"

#include "analyze/graph/language.h"
#include "analyze/waits/waits.h"
#include "analyze/why/kernel_trail.h"
#include "analyze/why/kinship.h"
#include "model/connection.h"

struct sieve {
	struct inquiry *inquiry;
	nsec_t limit; /* a wait that began by then is --min-age old */
	bool any_is_stopped;
	bool any_is_deadlocked;
	bool has_pipe_holders;
	nsec_t oldest_maker; /* the earliest start of a process that made one of the awaited pipes */
	struct table
		pipe_holders; /* by inode: the processes with that pipe that are stopped, or may be orphans */
};

/* Without BPF, a single scan learns an age only by waiting, which it does once something looks stuck. */
static bool is_old(const struct sieve *sieve, const struct thread *thread)
{
	return thread->since <= sieve->limit ||
	       (thread->since_is_lower_bound && !sieve->inquiry->analysis->snapshot->settle);
}

static bool has_long_been_stopped(const struct sieve *sieve, const struct process *process)
{
	const struct thread *thread = process_live_thread(process);

	return thread && thread->state == THREAD_STOPPED && is_old(sieve, thread);
}

static void add_pipe_holder(struct sieve *sieve, uint64_t inode, const struct process *process)
{
	struct arena *arena = sieve->inquiry->arena;
	process_vec *list = table_get_number(&sieve->pipe_holders, inode) ?: arena_new(arena, process_vec);

	if (!list->count || list->items[list->count - 1] != process)
		vec_push(arena, list, process);
	table_set_number(arena, &sieve->pipe_holders, inode, list);
}

static void index_pipe_holders(struct sieve *sieve)
{
	struct analysis *analysis = sieve->inquiry->analysis;

	sieve->has_pipe_holders = true;
	vec_foreach(process, &analysis->snapshot->processes) {
		if (!has_long_been_stopped(sieve, process) &&
		    !kinship_may_be_orphan(analysis->snapshot, process))
			continue;

		vec_foreach(held, &process->descriptors.held)
			if (held->kind == DESCRIPTOR_PIPE || held->kind == DESCRIPTOR_FIFO)
				add_pipe_holder(sieve, held->inode, process);
		for (size_t i = 0; !process_is_searched(process) && i < process->known_descriptors.count; i++)
			add_pipe_holder(sieve, process->known_descriptors.items[i].inode, process);
	}
}

/* A leaked descriptor is inherited at birth, so an orphan is listed once, and only if it is younger than a
 * pipe. */
static void ask_for_pipe_holders(const struct sieve *sieve)
{
	struct analysis *analysis = sieve->inquiry->analysis;

	vec_foreach(process, &analysis->snapshot->processes)
		if (!process_is_searched(process) &&
		    (has_long_been_stopped(sieve, process) ||
		     (!process->listed_at && process->start >= sieve->oldest_maker &&
		      kinship_may_be_orphan(analysis->snapshot, process))))
			analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = process->pid});
}

static bool is_suspect_pipe(struct sieve *sieve, const struct process *process, const struct awaited *awaited)
{
	const struct process *maker = kinship_maker_of(sieve->inquiry->analysis->snapshot, process, awaited);
	const process_vec *holders;

	if (maker && maker->pid != 1)
		sieve->oldest_maker = MIN(sieve->oldest_maker, maker->start);
	if (!sieve->has_pipe_holders)
		index_pipe_holders(sieve);
	holders = table_get_number(&sieve->pipe_holders, awaited->descriptor.inode);
	for (size_t i = 0; holders && i < holders->count; i++)
		if (has_long_been_stopped(sieve, holders->items[i]) ||
		    kinship_left_with_pipe(sieve->inquiry->analysis->snapshot, holders->items[i], process,
		                           awaited))
			return true;
	return false;
}

static bool is_suspect_socket(struct sieve *sieve, const struct process *process, const struct thread *thread,
                              const struct awaited *awaited)
{
	const struct peer *peer = socket_step_peer(sieve->inquiry->analysis, process, thread, awaited, false);

	if (!peer || !peer->is_local || peer->state == SOCKET_LISTENING ||
	    (peer->is_server && !awaited->for_writing))
		return false;
	return awaited->for_writing || peer->state == SOCKET_CONNECTING || peer->unaccepted ||
	       peer->traffic.untaken ||
	       (sieve->any_is_stopped && thread->tid == process->pid && thread->wait.kind != WAIT_EPOLL);
}

/* A client such as curl polls its socket anew every second, so it is never found in an old wait. Looking at
 * it takes a table of sockets each time, which `watch` affords on a whole host only while something is
 * stopped. */
static bool may_be_polling_client(const struct sieve *sieve, const struct process *process,
                                  const struct thread *thread)
{
	const struct analysis *analysis = sieve->inquiry->analysis;

	return (!analysis->snapshot->settle || analysis->snapshot->scoped || sieve->any_is_stopped) &&
	       thread->tid == process->pid &&
	       (thread->wait.kind == WAIT_POLL || thread->wait.kind == WAIT_SELECT) &&
	       wait_will_time_out(&thread->wait) && analysis_started(analysis, process) <= sieve->limit;
}

static bool waits_on_suspect_descriptor(struct sieve *sieve, const struct process *process,
                                        const struct thread *thread)
{
	bool has_lasted = is_old(sieve, thread);

	/* A large epoll set belongs to a server, and listing it would hold up the server. */
	if (!wait_has(&thread->wait, NAMES_FILES) || thread->wait.kind == WAIT_OPEN ||
	    thread->wait.kind == WAIT_ACCEPT || thread->wait.kind == WAIT_EVENTS ||
	    (thread->wait.kind == WAIT_EPOLL && process_has_many_descriptors(process)) ||
	    (!has_lasted && !may_be_polling_client(sieve, process, thread)) ||
	    !analysis_has_awaited(sieve->inquiry->analysis, process, thread))
		return false;
	vec_foreach(awaited, &thread->awaited) {
		enum descriptor_kind kind = awaited->descriptor.kind;

		if (kind == DESCRIPTOR_PIPE || kind == DESCRIPTOR_FIFO
		            ? has_lasted && is_suspect_pipe(sieve, process, awaited)
		            : (kind == DESCRIPTOR_TCP_SOCKET || kind == DESCRIPTOR_UNIX_SOCKET) &&
		                      is_suspect_socket(sieve, process, thread, awaited))
			return true;
	}
	return false;
}

/* The solver starts from no goroutine's socket, so the clients of a server that may be deadlocked are found
 * here. */
static bool is_suspect_goroutine(struct sieve *sieve, const struct process *process,
                                 const struct thread *goroutine)
{
	struct analysis *analysis = sieve->inquiry->analysis;
	const struct awaited *awaited;
	const struct peer *peer;

	if ((goroutine->wait.kind != WAIT_READ && goroutine->wait.kind != WAIT_WRITE) ||
	    (!sieve->any_is_deadlocked && (!analysis->snapshot->scoped || analysis->snapshot->settle)) ||
	    !analysis_has_awaited(analysis, process, goroutine) || !goroutine->awaited.count)
		return false;
	awaited = goroutine->awaited.items;
	peer = awaited_is_connection(awaited) ? socket_step_peer(analysis, process, goroutine, awaited, false)
	                                      : NULL;
	return peer && peer->is_local && (!peer->is_server || awaited->for_writing);
}

static bool is_suspect(struct sieve *sieve, const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);
	enum wait_kind kind = thread->wait.kind;

	/* A lock in shared memory may be held by a process that is stopped. */
	if (known && known->wait.kind == ON_LOCK && known->wait.shared_id && sieve->any_is_stopped)
		return is_old(sieve, thread);
	if (thread_is_go_poller(process, thread))
		return false;
	if (thread_is_goroutine(thread) && is_suspect_goroutine(sieve, process, thread))
		return true;
	if (thread_may_wait_in_kernel(thread) && kernel_wait_of(sieve->inquiry->analysis, process, thread))
		return true;
	if (process->activities.fact.state == FACT_KNOWN &&
	    habit_of(sieve->inquiry->analysis, process, thread).attempt)
		return analysis_started(sieve->inquiry->analysis, process) <= sieve->limit;
	if (thread->state != THREAD_ASLEEP || thread->wait.sleep != SLEEP_INTERRUPTIBLE)
		return false;
	if (kind == WAIT_FLOCK || kind == WAIT_RECORD_LOCK || kind == WAIT_LOCK)
		return is_old(sieve, thread);
	return waits_on_suspect_descriptor(sieve, process, thread);
}

const struct process *suspects_process_of_job(struct analysis *analysis, const struct manager *manager,
                                              const struct job *job)
{
	const struct node *node =
		job->running ? analysis_find_node(analysis, NODE_JOB, (uint64_t[3]){manager->pid, job->id})
			     : NULL;
	const struct unit *unit = node ? analysis_unit(analysis, manager, job->unit) : NULL;
	const struct process *process = unit ? unit_awaited_process(analysis, manager, unit) : NULL;

	return process && process_live_thread(process) &&
	                       analysis_started(analysis, process) <=
	                               analysis->now - analysis->snapshot->min_age
	               ? process
	               : NULL;
}

/* Many kernel threads idle in D state, so one counts only if it leads to a cause that is known, or to a
 * process. It can be the only victim, as when it writes back what a process has long since closed. */
static void add_kernel_threads(struct inquiry *inquiry, trail_vec *trails)
{
	struct analysis *analysis = inquiry->analysis;

	vec_foreach(thread, &analysis->snapshot->kernel_threads) {
		const struct process *process = thread->wait.sleep == SLEEP_UNINTERRUPTIBLE
		                                        ? analysis_kernel_thread(analysis, thread->tid)
		                                        : NULL;
		const struct trail *trail;

		if (!process || (thread->kernel_stack_fact.state && thread->kernel_area == AREA_OTHER) ||
		    !kernel_wait_of(analysis, process, thread))
			continue;
		trail = trail_of_thread(inquiry, process, thread);
		if (trail->stall.kernel &&
		    (trail->stall.kernel->resource || !trail->end.process->is_kernel_thread))
			vec_push(inquiry->arena, trails, trail);
	}
}

trail_vec suspects_find(struct inquiry *inquiry)
{
	const struct snapshot *snapshot = inquiry->analysis->snapshot;
	struct sieve sieve = {inquiry, .oldest_maker = INT64_MAX,
	                      .limit = inquiry->analysis->now - MAX(snapshot->min_age, snapshot->settle)};
	trail_vec trails = {};

	vec_foreach(node, &inquiry->analysis->nodes)
		sieve.any_is_deadlocked |= (*node)->type == NODE_LOCK && (*node)->solved.root;
	vec_foreach(process, &snapshot->processes)
		if (!sieve.any_is_stopped && has_long_been_stopped(&sieve, process))
			sieve.any_is_stopped = analysis_consult(inquiry->analysis, process);
	vec_foreach(process, &snapshot->processes)
		if (process->in_scope)
			foreach_thread_or_goroutine(thread, process)
				if (is_suspect(&sieve, process, thread))
					vec_push(inquiry->arena, &trails,
					         trail_of_thread(inquiry, process, thread));
	if (!snapshot->scoped)
		add_kernel_threads(inquiry, &trails);
	if (sieve.has_pipe_holders)
		ask_for_pipe_holders(&sieve);
	return trails;
}
