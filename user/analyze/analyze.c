/* Builds the wait graph, starting from the waits in scope, solves it, and reports what is stuck. */
#include "analyze/explain/chain.h"
#include "analyze/explain/post_mortem.h"
#include "analyze/findings/malloc_risks.h"
#include "analyze/graph/describe.h"
#include "analyze/graph/solve.h"
#include "analyze/units/unit_health.h"
#include "analyze/waits/bystanders.h"
#include "analyze/waits/handlers.h"
#include "analyze/waits/holder_search.h"
#include "analyze/waits/job_stall.h"
#include "analyze/waits/kernel_wait.h"
#include "analyze/waits/language_wait.h"
#include "analyze/waits/sockets.h"
#include "analyze/waits/spin_wait.h"
#include "analyze/waits/user_managers.h"
#include "analyze/waits/waits.h"
#include "analyze/why/inquiry.h"
#include "base/text.h"

enum {
	MOST_GENERATIONS = 16,     /* of victims outside the scope; each costs a pass over the graph */
	MOST_WATCHED_READERS = 64, /* in one process, for a watch with a scope */
	LONG_SLEEP = 10            /* in multiples of the snapshot's `settle` time */
};

static void mark_in_job(struct analysis *analysis, const struct process *top)
{
	process_vec pending = {};

	vec_push(analysis->arena, &pending, top);
	while (pending.count) {
		struct process_info *info = analysis_consult(analysis, pending.items[--pending.count]);

		for (size_t i = 0; !info->in_job && i < info->children.count; i++)
			vec_push(analysis->arena, &pending, info->children.items[i]);
		info->in_job = true;
	}
}

/* A timer or a socket in scope brings in the unit that it starts. */
static bool is_in_scope(struct analysis *analysis, const struct manager *manager, const struct job *job)
{
	vec_foreach(name, &analysis->snapshot->scope_units) {
		const struct unit *unit = manager->is_user ? NULL : analysis_unit(analysis, manager, *name);

		if (unit && (text_is(*name, job->unit) || strings_contain(&unit->triggers, job->unit)))
			return true;
	}
	return !analysis->snapshot->scoped || user_manager_is_in_scope(analysis, manager);
}

/* On a whole host, start from the running jobs if there are any. A waiting job matters only if it is behind a
 * stuck running job, and reading its blockers costs a call to systemd. */
static void seed_jobs(struct analysis *analysis, const struct manager *manager)
{
	struct verdict *verdict = &analysis->conclusion->verdict;
	bool any_runs = false;

	if (analysis->snapshot->scope_has_systemd && manager->pid)
		analysis_has_jobs(analysis, manager);
	vec_foreach(job, &manager->jobs) {
		const struct unit *unit = job->running ? analysis_unit(analysis, manager, job->unit) : NULL;
		const struct process *process = unit ? unit_awaited_process(analysis, manager, unit) : NULL;
		nsec_t began = job->installed ?: unit ? unit->state_changed : 0;

		if (process)
			mark_in_job(analysis, process);
		if (began)
			verdict->oldest_job_age = MAX(verdict->oldest_job_age, analysis->now - began);
		any_runs |= job->running;
	}
	vec_foreach(job, &manager->jobs)
		if (is_in_scope(analysis, manager, job) &&
		    (job->running || !any_runs || analysis->snapshot->scoped))
			job_node(analysis, manager, job);
	verdict->jobs += (int)manager->jobs.count;
}

/* Idle daemons sit in polls and signal waits. So on a whole host such a wait is followed only if another wait
 * leads to it, if it polls a single descriptor, or if it is a long poll in a single-threaded process with too
 * few descriptors to be a server. */
static bool can_start_a_chain(const struct analysis *analysis, const struct process *process,
                              const struct thread *thread)
{
	const struct snapshot *snapshot = analysis->snapshot;
	const struct wait *wait = &thread->wait;

	if (wait->kind == WAIT_EVENTS)
		return false;
	if (snapshot->scoped || (wait->kind == WAIT_POLL && wait->fd_set.count == 1))
		return true;
	if (!wait_has(wait, POLLS))
		return wait->kind != WAIT_SIGNAL;
	return analysis_has_revision(analysis, REVISION_RESCUERS) && process_live_threads(process) == 1 &&
	       !process_has_many_descriptors(process) &&
	       thread->since <= analysis->now - LONG_SLEEP * snapshot->settle;
}

/* A freezer takes each thread out of its wait until the thaw, so the wait cannot be judged. Paused containers
 * are normal, so on a whole host this is reported as a gap only for a wait for a lock. */
static void note_frozen(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;
	/* On some processors, /proc does not show the call of a frozen thread. */
	bool may_wait = wait_has(wait, FOLLOWED) || (!analysis->snapshot->has_bpf && wait->call_number < 0);

	if (wait->sleep != SLEEP_FROZEN || !may_wait || wait->deadline.form != DEADLINE_NONE)
		return;
	if (wait->kind != WAIT_LOCK &&
	    (!analysis->snapshot->scoped || wait->kind == WAIT_IDLE || wait->kind == WAIT_EVENTS))
		return;
	analysis_consult(analysis, process);
	analysis_gap(
		analysis,
		(struct gap){
			GAP_PROCESS,
			arena_printf(analysis->arena, "pid %d (%s)", process->pid, process->name),
			"it was frozen in the middle of a wait, which cannot be judged until it is thawed",
			"thaw it (systemctl thaw, docker unpause) and run this again", process->pid,
			.blind = true});
}

static void note_libc_gap(struct analysis *analysis, const struct process *process)
{
	const struct process_libc *libc = &process->libc;

	/* Go has locks of its own, and needs no C library. */
	if (libc->fact.state != FACT_KNOWN || (process->language.language == LANGUAGE_GO && !libc->path) ||
	    (libc->family == LIBC_GLIBC ? !libc->problem : !analysis->snapshot->scoped))
		return;
	analysis_consult(analysis, process);
	if (libc->family == LIBC_GLIBC)
		analysis_gap(
			analysis,
			(struct gap){GAP_LIBC, libc->path,
		                     arena_printf(analysis->arena, "%s: %s", libc->problem,
		                                  libc->list_lock
		                                          ? "its locks are read, but it cannot be probed"
		                                          : "a leak of fork's locks cannot be seen in it"),
		                     .pid = process->pid,
		                     .blind = !libc->list_lock && (libc->three_state || !libc->version)});
	else if (analysis_has_identity(analysis, process))
		analysis_gap(analysis,
		             (struct gap){GAP_LIBC, libc->path ?: process->identity.exe ?: process->name,
		                          arena_printf(analysis->arena, "%s: its waits are followed, but a hang on its locks can only be suspected",
		                                       libc->family == LIBC_MUSL ? "it is musl"
		                                       : process->is_32_bit      ? "it is 32-bit"
		                                       : !libc->path             ? "it is a static program"
		                                                                 : libc->problem ?: "it is not glibc"),
		                          .pid = process->pid});
}

/* A server can have a thread that reads from each of thousands of idle connections. A cycle through the
 * process has all of its threads, so one of them is enough to find it, and the rest are added once they can
 * be victims. */
static size_t most_socket_readers(const struct analysis *analysis)
{
	const struct snapshot *snapshot = analysis->snapshot;

	if (!analysis_has_revision(analysis, REVISION_ANSWERS) || (snapshot->scoped && !snapshot->settle))
		return SIZE_MAX;
	return snapshot->scoped ? MOST_WATCHED_READERS : 1;
}

/* A process that a mount holds up cannot fork, and one mount can hold up thousands. Its libc is examined once
 * it moves again. */
static bool is_held_by_mount(struct analysis *analysis, const struct process *process)
{
	const struct thread *thread =
		process_live_threads(process) == 1 ? process_live_thread(process) : NULL;
	const struct kernel_wait *wait = thread ? kernel_wait_of(analysis, process, thread) : NULL;
	const struct resource *resource =
		wait ? kernel_wait_resource(&analysis->snapshot->kernel, wait) : NULL;

	return resource &&
	       (resource->is_halted || resource->kind == RESOURCE_FUSE || resource->kind == RESOURCE_NFS) &&
	       (wait->began ?: thread->since) <= analysis->now - analysis->snapshot->min_age;
}

static void seed_process(struct analysis *analysis, const struct process *process)
{
	size_t readers = 0, most_readers = most_socket_readers(analysis);

	if (process->traced ||
	    (analysis_started(analysis, process) <= analysis->now - analysis->snapshot->settle &&
	     !is_held_by_mount(analysis, process))) {
		fork_leak_node(analysis, process);
		spin_wait_seek(analysis, process);
		language_waits_seed(analysis, process, false);
		note_libc_gap(analysis, process);
	}
	vec_foreach(thread, &process->threads) {
		if ((thread_may_wait_in_kernel(thread) &&
		     kernel_wait_is_followed(analysis, process, thread)) ||
		    (thread_is_followed(process, thread) && can_start_a_chain(analysis, process, thread) &&
		     (!thread_reads_socket(thread) || readers++ < most_readers ||
		      thread->tid == process->pid)))
			thread_node(analysis, process, thread);
		else if (process_ticks(process))
			thread_seek_wait(analysis, process, thread);
		note_frozen(analysis, process, thread);
	}
}

static void seed_parent(struct analysis *analysis, const struct process *process)
{
	const struct process *parent = analysis_process(analysis, process->parent);

	if (!parent || analysis_process_info(analysis, parent)->has_stuck_child)
		return;
	analysis_process_info(analysis, parent)->has_stuck_child = true;
	vec_foreach(thread, &parent->threads)
		if (wait_is_indefinite(&thread->wait) && wait_has(&thread->wait, MAY_AWAIT_CHILD))
			thread_node(analysis, parent, thread);
}

static void seed_siblings(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_process_info(analysis, process);

	if (!info->has_stuck_thread && process->language_threads.threads.count)
		language_waits_seed(analysis, process, true);
	info->has_stuck_thread = true;
}

/* No edge leads from a cause to its victims, so likely victims are added once something is stuck: all jobs if
 * a job is stuck, the parent of each stuck process, and the threads that its language shows to wait for
 * others. Returns whether any node was added. */
static bool seed_victims(struct analysis *analysis)
{
	size_t known = analysis->nodes.count;
	bool job_is_stuck = false;

	for (size_t i = 0; i < known; i++) {
		const struct node *node = analysis->nodes.items[i];

		if (!node->solved.stuck[LEVEL_LOOSE] || node->role == ROLE_CHILDREN)
			continue;
		job_is_stuck |= node->job != NULL;
		if (!node->process)
			continue;
		seed_parent(analysis, node->process);
		seed_siblings(analysis, node->process);
	}
	vec_foreach(manager, &analysis->snapshot->managers)
		vec_foreach(job, &manager->jobs)
			if (job_is_stuck)
				job_node(analysis, manager, job);
	return analysis->nodes.count > known;
}

static void find_stalls(struct analysis *analysis)
{
	bool found = false;

	vec_foreach(node, &analysis->nodes)
		if ((*node)->job && (*node)->job->running && !(*node)->solved.stuck[LEVEL_LOOSE]) {
			job_stall(analysis, *node);
			found |= (*node)->rule.dead_end;
		}
	for (size_t i = 0, others = analysis->conclusion->needs.count;
	     !others && i < analysis->meter_needs.count; i++)
		analysis_need(analysis, analysis->meter_needs.items[i]);
	if (found)
		solve(analysis->arena, &analysis->nodes);
}

/* `outsiders` are processes outside the scope that are examined as if they were in it. */
static void build_graph(struct analysis *analysis, const int_vec *outsiders)
{
	user_managers_seek(analysis);
	vec_foreach(manager, &analysis->snapshot->managers)
		seed_jobs(analysis, manager);
	vec_foreach(process, &analysis->snapshot->processes)
		if (process->in_scope)
			seed_process(analysis, process);
	vec_foreach(pid, outsiders) {
		process_node(analysis, analysis_process(analysis, *pid));
		language_waits_seed(analysis, analysis_process(analysis, *pid), false);
	}
	analysis_solve(analysis);
	bystanders_set_aside(analysis);
	if (!analysis_is_cut_short(analysis))
		find_stalls(analysis);
	if (socket_clients_seed(analysis))
		analysis_solve(analysis);
	analysis->reached = analysis->nodes.count;
	if (socket_clients_attach(analysis))
		analysis_solve(analysis);
	for (int i = 0; i < MOST_GENERATIONS && seed_victims(analysis); i++)
		analysis_solve(analysis);
	if (holder_search_seed(analysis))
		analysis_solve(analysis);
}

static void list_suspects(struct analysis *analysis)
{
	int_vec *suspects = &analysis->conclusion->suspects;

	vec_foreach(node, &analysis->nodes)
		if ((*node)->language_wait && (*node)->solved.stuck[LEVEL_SUSPECTED])
			vec_push(analysis->arena, suspects, (*node)->process->pid);
	vec_foreach(finding, &analysis->conclusion->verdict.findings)
		vec_foreach(pid, &finding->pids)
			vec_push(analysis->arena, suspects, *pid);
}

/* Returns the processes outside the scope in which the inquiry has met a cycle. */
static int_vec conclude(const struct snapshot *snapshot, const int_vec *outsiders, struct conclusion *ret)
{
	struct analysis analysis = analysis_begin(snapshot, ret);
	int_vec met;

	build_graph(&analysis, outsiders);
	handlers_finish_search(&analysis);
	sockets_finish_search(&analysis);
	holder_search_continue(&analysis);
	findings_build(&analysis);
	malloc_risks_find(&analysis);
	units_examine(&analysis);
	met = inquire(&analysis);
	list_suspects(&analysis);
	if (snapshot->is_core)
		post_mortem_adjust(&ret->verdict);
	return met;
}

/* The solver does not follow a wait with a timeout, so it has not judged a cycle that only such a wait leads
 * to. It then starts over, with that cycle's processes. */
struct conclusion analyze(const struct snapshot *snapshot)
{
	struct conclusion first, second;
	int_vec outsiders = conclude(snapshot, &(int_vec){}, &first);

	if (!outsiders.count)
		return first;
	conclude(snapshot, &outsiders, &second);
	verdict_free(&first.verdict);
	return second;
}

thread_chain_vec analyze_chains(const struct snapshot *snapshot, struct arena *arena)
{
	struct conclusion conclusion;
	struct analysis analysis = analysis_begin(snapshot, &conclusion);
	thread_chain_vec chains = {};
	node_vec starts = {};

	build_graph(&analysis, &(int_vec){});
	vec_foreach(process, &snapshot->processes)
		vec_foreach(thread, &process->threads)
			if (process->in_scope)
				vec_push(analysis.arena, &starts, thread_node(&analysis, process, thread));
	analysis_solve(&analysis);
	vec_foreach(start, &starts) {
		struct chain_builder chain = {.analysis = &analysis};
		struct chain_walk walk = chain_follow(&chain, *start);

		vec_push(arena, &chains,
		         (struct thread_chain){(*start)->thread->tid, chain.links,
		                               describe_node(&analysis, walk.last), walk.end, walk.reason});
	}
	arena_adopt(arena, analysis.arena);
	return chains;
}
