#include "analyze/why/stalls.h"

#include <inttypes.h>

#include "analyze/explain/finding_builder.h"
#include "analyze/explain/site.h"
#include "analyze/findings/kernel_stall.h"
#include "analyze/findings/stalls.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/waits.h"
#include "analyze/why/deadlocks.h"
#include "analyze/why/job_causes.h"
#include "analyze/why/kernel_trail.h"
#include "analyze/why/suspects.h"
#include "analyze/why/trail_chain.h"
#include "analyze/why/waiters.h"

/* All that wait for one culprit. */
struct queue {
	struct stall stall; /* the oldest */
	trail_vec waiters;
	node_vec jobs;
	bool is_reported;
};

struct queues {
	struct inquiry *inquiry;
	struct table by_culprit;
	VEC(struct queue *) list;
};

/* A cycle closes when its last member blocks. */
static struct stall dated_by_cycle(struct stall stall)
{
	const struct trail *member = stall.origin->next;

	for (int i = 0; i < MOST_LINKS && member && member != stall.origin; i++, member = member->next)
		stall.since = MAX(stall.since, member->since);
	return stall;
}

/* A prompt is a stall only if it holds up a lock's waiters or a job, and only the former shows in a trail. */
static struct stall stall_of(struct inquiry *inquiry, const struct trail *trail)
{
	const struct end *end = &trail->end;

	if (!trail->stall.origin && analysis_consult(inquiry->analysis, trail->process)->in_job &&
	    end->type == CAUSE_TERMINAL && end->detail != END_FULL)
		return (struct stall){trail_of_thread(inquiry, end->process, end->thread),
		                      KIND_UNANSWERED_PROMPT, end->process, .since = end->thread->since};
	return trail->stall.origin && trail->stall.kind == KIND_LOCK_CYCLE ? dated_by_cycle(trail->stall)
	                                                                   : trail->stall;
}

static uint64_t key_of(const struct stall *stall)
{
	const char *cause = stall->kernel ? stall->kernel->occurrence : NULL;

	return (cause ? hash_bytes(cause, strlen(cause)) : (uint64_t)stall->culprit->pid) << 8 | stall->kind;
}

/* The oldest wait dates a stall. A process says more than a kernel thread, which works for another. */
static void merge_stall(struct stall *kept, struct stall stall)
{
	nsec_t since = kept->origin ? MIN(kept->since, stall.since) : stall.since;

	if (!kept->origin || (kept->culprit->is_kernel_thread != stall.culprit->is_kernel_thread
	                              ? kept->culprit->is_kernel_thread
	                              : stall.since < kept->since || (stall.since == kept->since &&
	                                                              stall.awaited && !kept->awaited)))
		*kept = stall;
	kept->since = since;
}

/* Returns NULL if the trail leads to no stall, or without `may_begin` to none that is known. */
static struct queue *enqueue(struct queues *queues, const struct trail *trail, bool may_begin)
{
	struct arena *arena = queues->inquiry->arena;
	struct stall stall = stall_of(queues->inquiry, trail);
	struct queue *queue = stall.origin ? table_get_number(&queues->by_culprit, key_of(&stall)) : NULL;

	if (!stall.origin || (!queue && !may_begin))
		return NULL;
	if (!queue) {
		queue = *vec_push(arena, &queues->list, arena_new(arena, struct queue));
		table_set_number(arena, &queues->by_culprit, key_of(&stall), queue);
	}
	merge_stall(&queue->stall, stall);
	vec_push(arena, &queue->waiters, trail);
	return queue;
}

/* A job whose processes all sleep is not stalled if the kernel is at work for them, as in a long sync. */
static void acquit_job(struct inquiry *inquiry, const struct job *job, const struct trail *trail)
{
	finding_vec *findings = &inquiry->analysis->conclusion->verdict.findings;
	size_t kept = 0;

	if (!trail->passes_kernel ||
	    (!kernel_trail_gets_on(trail) &&
	     !(trail->stall.kernel &&
	       trail->stall.since > inquiry->analysis->now - inquiry->analysis->snapshot->min_age)))
		return;
	vec_foreach(finding, findings)
		if (!finding_is_stall_of_job(finding, job, trail->process))
			findings->items[kept++] = *finding;
	findings->count = kept;
}

static void enqueue_jobs(struct queues *queues)
{
	struct inquiry *inquiry = queues->inquiry;

	vec_foreach(manager, &inquiry->analysis->snapshot->managers)
		vec_foreach(job, &manager->jobs) {
			const struct process *process =
				suspects_process_of_job(inquiry->analysis, manager, job);
			const struct trail *trail = process ? trail_of_process(inquiry, process, NULL) : NULL;
			struct queue *queue = trail ? enqueue(queues, trail, true) : NULL;

			if (trail)
				acquit_job(inquiry, job, trail);
			if (queue)
				vec_push(inquiry->arena, &queue->jobs,
				         job_node(inquiry->analysis, manager, job));
		}
}

/* Those who have only just joined a lock's queue, and the parents of all waiters, are victims too. */
static void enqueue_others(struct queues *queues)
{
	struct inquiry *inquiry = queues->inquiry;
	struct table parents = {};

	vec_foreach(process, &inquiry->analysis->snapshot->processes)
		vec_foreach(thread, &process->threads)
			if (process->in_scope &&
			    (thread->wait.kind == WAIT_FLOCK || thread->wait.kind == WAIT_RECORD_LOCK))
				enqueue(queues, trail_of_thread(inquiry, process, thread), false);
	vec_foreach(queue, &queues->list)
		for (size_t i = 0; (*queue)->is_reported && i < (*queue)->waiters.count; i++) {
			const struct process *parent = analysis_process(
				inquiry->analysis, (*queue)->waiters.items[i]->process->parent);
			const struct thread *thread =
				parent && parent->in_scope ? process_live_thread(parent) : NULL;

			if (!thread || thread->wait.kind != WAIT_CHILD ||
			    table_get_number(&parents, parent->pid))
				continue;
			table_set_number(inquiry->arena, &parents, parent->pid, &parents);
			enqueue(queues, trail_of_thread(inquiry, parent, thread), false);
		}
}

/* The job's own finding, `job-stalled`, says less than this one, so only its victims are kept. */
static void take_over_job(struct chain_builder *chain, const struct node *job, struct finding *finding)
{
	struct analysis *analysis = chain->analysis;
	finding_vec *findings = &analysis->conclusion->verdict.findings;
	const struct process *process = suspects_process_of_job(analysis, job->manager, job->job);
	size_t kept = 0;

	chain_add_link(chain,
	               (struct link){describe_node(analysis, job), describe_process(analysis, process),
	                             arena_printf(analysis->arena, "is running, and waits for %s",
	                                          process_title(analysis, process)),
	                             .victim = true},
	               false);
	finding->unit = finding->unit ?: job->unit;
	vec_foreach(other, findings) {
		if (!finding_is_stall_of_job(other, job->job, process)) {
			findings->items[kept++] = *other;
			continue;
		}
		vec_foreach(link, &other->chain)
			if (link->victim)
				chain_add_link(chain, *link, false);
		if (other->ends == ENDS_TIMEOUT && ints_contain(&other->pids, finding->pids.items[0])) {
			finding->ends = ENDS_TIMEOUT;
			finding->ends_at = other->ends_at;
		}
	}
	findings->count = kept;
}

/* For a stall in the kernel, also those that wait through others. */
static size_t count_waiters(struct inquiry *inquiry, const struct queue *queue)
{
	struct table seen = {};

	vec_foreach(waiter, &queue->waiters)
		if ((*waiter)->stall.origin == *waiter || queue->stall.kernel)
			table_set_number(inquiry->arena, &seen, (*waiter)->thread->tid, &seen);
	return seen.count;
}

static void report(struct inquiry *inquiry, const struct queue *queue)
{
	struct analysis *analysis = inquiry->analysis;
	const struct stall *stall = &queue->stall;
	struct chain_builder chain = {.analysis = analysis};
	struct finding finding = {.kind = stall->kind,
	                          .certainty = CERTAINTY_SUSPECTED,
	                          .since = stall->since,
	                          .since_is_lower_bound = stall->origin->since_is_lower_bound,
	                          .unit = describe_process(analysis, stall->culprit).unit};
	const char *cause;

	vec_push(inquiry->arena, &chain.pids, stall->culprit->pid);
	finding.pids = chain.pids;
	finding.ends = trail_ends(analysis, stall->origin, &finding.ends_at);
	waiters_add_to_chain(&chain, stall->origin, &queue->waiters);
	vec_foreach(job, &queue->jobs)
		take_over_job(&chain, *job, &finding);
	finding_take_chain(&finding, &chain);
	cause = (stall->kernel ? kernel_stall_explain
	                       : stall_explain)(inquiry, stall, count_waiters(inquiry, queue), &finding);
	/* A stall in the kernel is the mount's or the device's, whoever comes to wait for it. */
	if (!stall->kernel)
		finding.site = arena_printf(inquiry->arena, "%s;%s", site_of(analysis, stall->culprit, NULL),
		                            site_of(analysis, stall->origin->process, stall->origin->thread));
	finding_conclude(analysis, &finding,
	                 stall->kernel ? stall->kernel->occurrence
	                               : arena_printf(inquiry->arena, "%d %" PRId64, stall->culprit->pid,
	                                              stall->culprit->start),
	                 cause);
	table_set_number(inquiry->arena, &inquiry->stalls, key_of(stall),
	                 (void *)analysis->conclusion->verdict.findings
	                         .items[analysis->conclusion->verdict.findings.count - 1]
	                         .id);
}

/* The solver does not follow a wait with a timeout, nor one through a device or through a server with threads
 * to spare. Nor does it start from a goroutine's socket. So such a client is not yet among a deadlock's
 * victims. */
static void add_to_deadlock(struct inquiry *inquiry, const struct trail *trail)
{
	struct finding *finding =
		trail->end.root && (wait_will_time_out(&trail->thread->wait) || trail->passes_kernel ||
	                            thread_is_goroutine(trail->thread))
			? (struct finding *)deadlocks_finding(
				  inquiry, trail->end.root, &inquiry->analysis->conclusion->verdict.findings)
			: NULL;
	struct chain_builder chain = {.analysis = inquiry->analysis};

	if (!finding || ints_contain(&finding->pids, trail->process->pid))
		return;
	if (finding->chain.count < MOST_LINKS)
		trail_add_hops(&chain, trail, LINK_VICTIM);
	vec_foreach(link, &chain.links) {
		link->guessed = true;
		finding_add_link(inquiry->arena, finding, *link);
	}
	vec_push(inquiry->arena, &finding->pids, trail->process->pid);
	vec_sort_unique(&finding->pids, compare_ints);
	vec_sort_unique(&finding->units, compare_strings);
}

static bool is_old_enough(struct analysis *analysis, const struct stall *stall)
{
	nsec_t at = stall->since + analysis->snapshot->min_age, *due = &analysis->conclusion->stall_due_at;

	if (stall->kernel && at > analysis->now)
		*due = MIN(*due ?: at, at);
	return analysis_is_old_enough(analysis, stall->since);
}

static void list_stalled_mounts(struct analysis *analysis)
{
	vec_foreach(resource, &analysis->snapshot->kernel.resources)
		if (resource->kind != RESOURCE_DEVICE && (resource->is_halted || resource->is_shunned))
			vec_push(analysis->arena, &analysis->conclusion->verdict.stalled_mounts,
			         resource->device);
}

void stalls_find(struct inquiry *inquiry)
{
	struct queues queues = {.inquiry = inquiry};
	trail_vec suspects = suspects_find(inquiry);
	bool any = false;

	vec_foreach(trail, &suspects) {
		add_to_deadlock(inquiry, *trail);
		enqueue(&queues, *trail, true);
	}
	enqueue_jobs(&queues);
	vec_foreach(queue, &queues.list)
		any |= (*queue)->is_reported = is_old_enough(inquiry->analysis, &(*queue)->stall);
	if (any) {
		enqueue_others(&queues);
		list_stalled_mounts(inquiry->analysis);
	}
	vec_foreach(queue, &queues.list)
		if ((*queue)->is_reported)
			report(inquiry, *queue);
}

const struct finding *stalls_finding(struct inquiry *inquiry, const struct trail *trail)
{
	struct stall stall = stall_of(inquiry, trail);
	const char *id = stall.origin ? table_get_number(&inquiry->stalls, key_of(&stall)) : NULL;

	for (size_t i = 0; id && i < inquiry->analysis->conclusion->verdict.findings.count; i++)
		if (inquiry->analysis->conclusion->verdict.findings.items[i].id == id)
			return &inquiry->analysis->conclusion->verdict.findings.items[i];
	return NULL;
}
