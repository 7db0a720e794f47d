#include "analyze/explain/finding_builder.h"

#include "analyze/explain/doubts.h"
#include "analyze/explain/kernel_cycle.h"
#include "analyze/explain/language_advice.h"
#include "analyze/explain/site.h"
#include "analyze/findings/finding_class.h"
#include "analyze/graph/describe.h"
#include "analyze/graph/language.h"
#include "analyze/graph/solve.h"
#include "analyze/waits/job_stall.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

enum {
	MOST_NOTES = 5
};

static void finding_involve(struct arena *arena, struct finding *finding, const struct chain_node *shown)
{
	if (shown->pid)
		vec_push(arena, &finding->pids, shown->pid);
	if (shown->unit)
		vec_push(arena, &finding->units, shown->unit);
}

void finding_add_link(struct arena *arena, struct finding *finding, struct link link)
{
	finding_involve(arena, finding, &link.from);
	finding_involve(arena, finding, &link.to);
	vec_push(arena, &finding->chain, link);
}

void finding_take_chain(struct finding *finding, const struct chain_builder *chain)
{
	struct arena *arena = chain->analysis->arena;

	finding->chain = chain->links;
	finding->pids = chain->pids;
	finding->units = chain->units;
	if (chain->left_out)
		vec_push(arena, &finding->notes,
		         arena_printf(arena,
		                      "%zu more waits are not shown; `pids` and `units` list everyone.",
		                      chain->left_out));
}

void finding_conclude(struct analysis *analysis, struct finding *finding, const char *occurrence,
                      const char *cause)
{
	vec_sort_unique(&finding->pids, compare_ints);
	vec_sort_unique(&finding->units, compare_strings);
	finding->unblock = finding->unblock ?: "";
	finding->site = finding->site ? text_printable(analysis->arena, finding->site) : NULL;
	finding_identify(analysis->arena, finding, analysis->snapshot->origin.boot_id,
	                 text_printable(analysis->arena, occurrence), text_printable(analysis->arena, cause));
	vec_foreach(alias, &analysis->snapshot->aliases)
		if (text_is(alias->derived_id, finding->id)) {
			finding->id = alias->id;
			finding->fingerprint = alias->fingerprint;
			finding->site =
				alias->site ?: finding_make_site(analysis->arena, alias->fingerprint, NULL);
			break;
		}
	vec_push(analysis->arena, &analysis->conclusion->verdict.findings, *finding);
}

struct node_counts {
	size_t jobs, threads, locks, futex_locks, idle_locks, pipe_reads, signal_waits;
};

static struct node_counts count_nodes(const struct root *root)
{
	struct node_counts counts = {};

	vec_foreach(item, &root->nodes) {
		const struct node *node = *item;

		counts.jobs += node_type_has(node->type, OF_SYSTEMD);
		counts.threads += node->type == NODE_THREAD;
		counts.locks += node_type_has(node->type, IS_LOCK | IN_KERNEL);
		counts.futex_locks += node->type == NODE_LOCK;
		counts.idle_locks += node->role == ROLE_MAY_BE_IDLE;

		counts.pipe_reads += node->type == NODE_PIPE && !node->awaited->for_writing;
		counts.signal_waits += node->role == ROLE_AWAITS_SIGCHLD;
	}
	return counts;
}

/* Some cycles are just idle daemons: a master that sleeps until a signal while its workers read from it, or
 * threads that all wait on what may be condition variables. */
static bool is_mere_idleness(const struct root *root, const struct node_counts *counts)
{
	return !counts->jobs && (root->level == LEVEL_LOOSE || (counts->signal_waits && counts->pipe_reads) ||
	                         (counts->futex_locks && counts->futex_locks == counts->idle_locks));
}

/* The id and the fingerprint rest on the lead. A thread that only its language shows to be in the cycle comes
 * last, so that they are the same whether or not that language was read. */
static int64_t rank(const struct node *node)
{
	if (node->rule.dead_end)
		return 0;
	if (node->job)
		return ((int64_t)(node->job->running ? 1 : 2) << 32) + node->job->id;
	if (node->type != NODE_THREAD)
		return INT64_MAX;
	if (thread_is_goroutine(node->thread))
		return ((int64_t)5 << 32) + process_language_thread(node->process, node->thread)->goroutine;
	return ((int64_t)(node->language_wait ? 4 : 3) << 32) + node->thread->tid;
}

static struct node *lead_of(const struct root *root)
{
	struct node *lead = root->nodes.items[0];

	vec_foreach(node, &root->nodes)
		if (rank(*node) < rank(lead))
			lead = *node;
	return lead;
}

static enum finding_kind kind_of(const struct root *root, const struct node *lead,
                                 const struct node_counts *counts)
{
	if (lead->rule.dead_end)
		return lead->cause->kind;
	if (counts->jobs)
		return KIND_JOB_CYCLE;
	vec_foreach(node, &root->nodes)
		if ((*node)->cause && counts->futex_locks == 1)
			return (*node)->cause->kind;
	return counts->threads == 1 && counts->locks ? KIND_SELF_DEADLOCK : KIND_LOCK_CYCLE;
}

/* The text that the finding's id is made from. It is the same in every run of hangsnoop, and does not change
 * as the hang gains victims. */
static const char *occurrence_of(struct analysis *analysis, const struct node *lead)
{
	const struct process *process =
		lead->cause && lead->cause->origin ? lead->cause->origin : lead->process;
	struct arena *arena = analysis->arena;

	if (lead->job)
		return arena_printf(arena, "job %d %d", lead->manager->pid, lead->job->id);
	if (lead->type == NODE_THREAD && thread_is_goroutine(lead->thread))
		return arena_printf(arena, "goroutine %d %" PRId64 " %" PRId64, process->pid, process->start,
		                    process_language_thread(process, lead->thread)->goroutine);
	/* The collector moves a lock of Java, and any waiter may be the first to meet a shared one. */
	if (lead->type == NODE_LOCK && lead->language_wait &&
	    (lead->language_wait->departed || lead->language_wait->shared_id))
		return arena_printf(arena, "lock %d %s %" PRIx64,
		                    lead->language_wait->shared_id ? 0 : process->pid,
		                    lead->language_wait->departed ?: "",
		                    lead->language_wait->shared_id ?: (uint64_t)process->start);
	if (lead->type == NODE_THREAD)
		return arena_printf(arena, "thread %d %" PRId64, lead->thread->tid, lead->thread->start);
	if (lead->type == NODE_LOCK)
		return arena_printf(arena, "lock %d %" PRId64 " %" PRIx64, process->pid, process->start,
		                    /* An rwlock that readers hold has always had the id of its futex. */
		                    lead->has_no_owner && lead->address ? lead->waiter->wait.futex.address
		                                                        : lead->address);
	return arena_printf(arena, "%s %s", node_type_names[lead->type], describe_node(analysis, lead).name);
}

static void date_dead_end(const struct finding_builder *builder, struct finding *finding)
{
	const struct node *lead = builder->lead;

	finding->since = lead->cause->since;
	vec_foreach(waiter, &lead->solved.waiters)
		if (!lead->cause->since && (*waiter)->thread &&
		    (!finding->since || (*waiter)->thread->since < finding->since)) {
			finding->since = (*waiter)->thread->since;
			finding->since_is_lower_bound = (*waiter)->thread->since_is_lower_bound;
		}
	if (lead->cause->job_stall)
		finding->since_is_lower_bound = lead->cause->job_stall->loop;
	if (lead->cause->kind != KIND_FORK_LOCK_LEAK)
		return;
	finding->since = finding->since ?: process_last_ran(lead->process);
	finding->since_is_lower_bound = true;
}

/* A cycle closes when its last member blocks. */
static void date_cycle(struct analysis *analysis, const struct finding_builder *builder,
                       struct finding *finding)
{
	vec_foreach(item, &builder->core) {
		const struct node *node = *item;
		const struct unit *unit =
			node->job ? analysis_unit(analysis, node->manager, node->unit) : NULL;

		if (node->job) {
			finding->since = MAX(finding->since,
			                     MAX(node->job->installed, unit ? unit->state_changed : 0));
		} else if (node->role == ROLE_SYSTEMD_CLIENT || node->role == ROLE_UDEV) {
			finding->since = MAX(finding->since, analysis_started(analysis, node->process));
		} else if (node->type == NODE_THREAD &&
		           (!node->thread->since_is_lower_bound || finding->kind != KIND_JOB_CYCLE ||
		            finding->certainty != CERTAINTY_PROVEN)) {
			finding->since = MAX(finding->since, node->thread->since);
			finding->since_is_lower_bound |= node->thread->since_is_lower_bound;
		}
	}
	finding->since = finding->since ?: analysis->now;
}

/* A goroutine, or a thread that its runtime keeps waking, may have waited far longer than is known. So those
 * do not keep a cycle from being old enough, once another member has made no progress for that long. */
static nsec_t without_progress_since(const struct finding_builder *builder)
{
	nsec_t known = 0, bound = builder->finding.since;
	bool has_unknown = false;

	vec_foreach(item, &builder->core) {
		const struct node *node = *item;
		bool is_unknown = node->thread && (thread_is_goroutine(node->thread) ||
		                                   (node->language_wait && node->language_wait->retries));

		if (node->job)
			return node->cause && node->cause->job_stall ? node->cause->job_stall->judged_since
			                                             : builder->finding.since;
		has_unknown |= is_unknown;
		if (is_unknown)
			bound = MIN(bound, node->thread->since);
		else if (node->thread)
			known = MAX(known, node->thread->since);
	}
	return has_unknown && !builder->lead->rule.dead_end ? known ?: bound : builder->finding.since;
}

/* Returns false if the root is not to be reported, or not yet. An answer needs the words for a young one too.
 */
static bool begin(struct analysis *analysis, struct root *root, const bool *outlasting,
                  struct finding_builder *builder)
{
	struct node_counts counts = count_nodes(root);
	struct finding *finding = &builder->finding;
	nsec_t since;

	if (is_mere_idleness(root, &counts) ||
	    (analysis->snapshot->scoped && root->nodes.items[0]->solved.index >= analysis->reached))
		return false;
	vec_push(analysis->arena, &builder->roots, root);
	builder->lead = lead_of(root);
	finding->kind = kind_of(root, builder->lead, &counts);
	builder->doubt = doubts_of_root(analysis, root, outlasting);
	if (builder->doubt)
		root->level = MAX(root->level, LEVEL_SUSPECTED);
	finding->certainty = root->level == LEVEL_PROVEN ? CERTAINTY_PROVEN : CERTAINTY_SUSPECTED;
	finding_find_core(analysis, builder);
	if (builder->lead->rule.dead_end)
		date_dead_end(builder, finding);
	else
		date_cycle(analysis, builder, finding);
	since = without_progress_since(builder);
	if (root->level == LEVEL_PROVEN || analysis_is_old_enough(analysis, since))
		return true;
	vec_foreach(node, &builder->core)
		if ((*node)->type == NODE_THREAD && (*node)->thread->since == since)
			analysis->conclusion->has_wait_of_unknown_age |= thread_keeps_waking(analysis, *node);
	builder->is_young = true;
	return analysis->snapshot->asked;
}

/* A finding has only its first doubt as a note, but its bystanders are named in any case. */
static void note_bystanders(struct analysis *analysis, struct finding_builder *builder)
{
	string_vec *notes = &builder->finding.notes;

	vec_foreach(node, &builder->core)
		if (((*node)->role == ROLE_WITH_BYSTANDERS || (*node)->has_no_owner) && (*node)->rule.doubt &&
		    notes->count < MOST_NOTES && !strings_contain(notes, (*node)->rule.doubt))
			vec_push(analysis->arena, notes, (*node)->rule.doubt);
}

static void finish(struct analysis *analysis, struct finding_builder *builder)
{
	finding_vec *findings = &analysis->conclusion->verdict.findings;
	const char *cause;

	finding_build_chain(analysis, builder);
	finding_work_out_end(analysis, builder);
	if (builder->doubt)
		vec_push(analysis->arena, &builder->finding.notes, builder->doubt);
	note_bystanders(analysis, builder);
	cause = is_kernel_cycle(builder) ? kernel_cycle_explain(analysis, builder)
	                                 : finding_classes[builder->finding.kind]->explain(analysis, builder);
	language_advise(analysis, builder);
	builder->finding.site = site_of_nodes(analysis, &builder->core);
	finding_conclude(analysis, &builder->finding, occurrence_of(analysis, builder->lead), cause);
	if (builder->is_young)
		vec_push(analysis->arena, &analysis->young_findings, findings->items[--findings->count]);
}

static int compare_drafts(const void *left, const void *right)
{
	const struct finding_builder *a = *(struct finding_builder *const *)left,
				     *b = *(struct finding_builder *const *)right;

	return (int)b->finding.certainty - (int)a->finding.certainty
	               ?: (a->finding.since > b->finding.since) - (a->finding.since < b->finding.since)
	               ?: (a->lead->solved.index > b->lead->solved.index) - (a->lead->solved.index < b->lead->solved.index);
}

void findings_build(struct analysis *analysis)
{
	root_vec roots = roots_find(analysis->arena, &analysis->nodes);
	const bool *outlasting = roots.count ? doubts_outlasting(analysis) : NULL;
	VEC(struct finding_builder *) drafts = {};
	struct listed_victims listed = {
		.first_under = roots.count ? arena_array(analysis->arena, const struct finding_builder *,
	                                                 analysis->nodes.count)
	                                   : NULL};
	struct table by_occurrence = {};

	vec_foreach(root, &roots) {
		struct finding_builder *builder = arena_new(analysis->arena, struct finding_builder);

		builder->listed = &listed;
		if (begin(analysis, *root, outlasting, builder))
			vec_push(analysis->arena, &drafts, builder);
	}
	vec_sort(&drafts, compare_drafts);
	vec_foreach(builder, &drafts) {
		const char *key = arena_printf(analysis->arena, "%d %s", (*builder)->finding.kind,
		                               occurrence_of(analysis, (*builder)->lead));
		struct finding_builder *first = table_get_string(&by_occurrence, key);

		if (first)
			vec_push(analysis->arena, &first->roots, take(*builder)->roots.items[0]);
		else
			table_set_string(analysis->arena, &by_occurrence, key, *builder);
	}
	vec_foreach(builder, &drafts)
		if (*builder)
			finish(analysis, *builder);
}
