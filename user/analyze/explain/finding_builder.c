#include "analyze/explain/finding_builder.h"

#include "analyze/explain/doubts.h"
#include "analyze/graph/solve.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

void finding_involve(struct arena *arena, struct finding *finding, const struct party *party)
{
	if (party->pid)
		vec_push(arena, &finding->pids, party->pid);
	if (party->unit)
		vec_push(arena, &finding->units, party->unit);
}

void finding_add_link(struct arena *arena, struct finding *finding, struct link link)
{
	finding_involve(arena, finding, &link.from);
	finding_involve(arena, finding, &link.to);
	vec_push(arena, &finding->chain, link);
}

void finding_conclude(struct analysis *analysis, struct finding *finding, const char *occurrence,
                      const char *cause)
{
	vec_sort_unique(&finding->pids, compare_ints);
	vec_sort_unique(&finding->units, compare_strings);
	finding->unblock = finding->unblock ?: "";
	finding_identify(analysis->arena, finding, analysis->snapshot->origin.boot_id,
	                 text_printable(analysis->arena, occurrence), text_printable(analysis->arena, cause));
	vec_foreach(alias, &analysis->snapshot->aliases)
		if (text_is(alias->derived_id, finding->id)) {
			finding->id = alias->id;
			finding->fingerprint = alias->fingerprint;
			break;
		}
	vec_push(analysis->arena, &analysis->conclusion->verdict.findings, *finding);
}

struct census {
	size_t jobs, threads, locks, idle_locks, file_locks, pipe_reads, signal_waits;
};

static struct census count_nodes(const struct root *root)
{
	struct census census = {};

	vec_foreach(item, &root->nodes) {
		const struct node *node = *item;

		census.jobs += node->type == PARTY_JOB || node->type == PARTY_UNIT;
		census.threads += node->type == PARTY_THREAD;
		census.locks += node->type == PARTY_LOCK;
		census.idle_locks += node->may_be_idle;
		census.file_locks += node->type == PARTY_FILE_LOCK;
		census.pipe_reads += node->type == PARTY_PIPE && !node->awaited->for_writing;
		census.signal_waits += node->by_signal;
	}
	return census;
}

/* Idle daemons look like these: a master asleep until a signal with workers reading from it, and threads that
 * are all on what may be condition variables. */
static bool is_mere_idleness(const struct root *root, const struct census *census)
{
	return !census->jobs && (root->level == LEVEL_LOOSE || (census->signal_waits && census->pipe_reads) ||
	                         (census->locks && census->locks == census->idle_locks));
}

static int64_t rank(const struct node *node)
{
	if (node->dead_end)
		return 0;
	if (node->job)
		return ((int64_t)(node->job->running ? 1 : 2) << 32) + node->job->id;
	return node->type == PARTY_THREAD ? ((int64_t)3 << 32) + node->thread->tid : INT64_MAX;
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
                                 const struct census *census)
{
	if (lead->dead_end)
		return lead->kind;
	if (census->jobs)
		return KIND_JOB_CYCLE;
	vec_foreach(node, &root->nodes)
		if ((*node)->has_kind && census->locks == 1)
			return (*node)->kind;
	return census->threads == 1 && census->locks + census->file_locks ? KIND_SELF_DEADLOCK
	                                                                  : KIND_LOCK_CYCLE;
}

/* The same in every run, and while the hang gains victims. */
static const char *occurrence_of(struct arena *arena, const struct node *lead)
{
	const struct process *process = lead->origin ?: lead->process;

	if (lead->job)
		return arena_printf(arena, "job %d %d", lead->manager->pid, lead->job->id);
	if (lead->dead_end)
		return arena_printf(arena, "lock %d %" PRId64 " %" PRIx64, process->pid, process->start,
		                    lead->address);
	return arena_printf(arena, "thread %d %" PRId64, lead->thread->tid, lead->thread->start);
}

static void date_dead_end(const struct story *story, struct finding *finding)
{
	const struct node *lead = story->lead;

	finding->since = lead->since;
	vec_foreach(waiter, &lead->waiters)
		if (!lead->since && (!finding->since || (*waiter)->thread->since < finding->since)) {
			finding->since = (*waiter)->thread->since;
			finding->since_is_lower_bound = (*waiter)->thread->since_is_lower_bound;
		}
	if (lead->kind != KIND_FORK_LOCK_LEAK)
		return;
	finding->since = finding->since ?: process_last_ran(lead->process);
	finding->since_is_lower_bound = true;
}

/* A cycle closes when its last member blocks. */
static void date_cycle(struct analysis *analysis, const struct story *story, struct finding *finding)
{
	vec_foreach(item, &story->cause) {
		const struct node *node = *item;
		const struct unit *unit =
			node->job ? analysis_unit(analysis, node->manager, node->unit) : NULL;

		if (node->job) {
			finding->since = MAX(finding->since,
			                     MAX(node->job->installed, unit ? unit->state_changed : 0));
		} else if (node->is_client) {
			finding->since = MAX(finding->since, analysis_started(analysis, node->process));
		} else if (node->type == PARTY_THREAD &&
		           (!node->thread->since_is_lower_bound || finding->kind != KIND_JOB_CYCLE ||
		            finding->certainty != CERTAINTY_PROVEN)) {
			finding->since = MAX(finding->since, node->thread->since);
			finding->since_is_lower_bound |= node->thread->since_is_lower_bound;
		}
	}
	finding->since = finding->since ?: analysis->now;
}

/* Returns false if there is nothing to tell, or nothing yet. */
static bool begin(struct analysis *analysis, struct root *root, const bool *outlasting, struct story *story)
{
	struct census census = count_nodes(root);
	struct finding *finding = &story->finding;

	if (is_mere_idleness(root, &census) ||
	    (analysis->snapshot->scoped && root->nodes.items[0]->index >= analysis->reached))
		return false;
	vec_push(analysis->arena, &story->roots, root);
	story->lead = lead_of(root);
	finding->kind = kind_of(root, story->lead, &census);
	story->doubt = doubts_of_root(analysis, root, outlasting);
	if (story->doubt)
		root->level = MAX(root->level, LEVEL_SUSPECTED);
	finding->certainty = root->level == LEVEL_PROVEN ? CERTAINTY_PROVEN : CERTAINTY_SUSPECTED;
	chain_find_cause(analysis, story);
	if (story->lead->dead_end)
		date_dead_end(story, finding);
	else
		date_cycle(analysis, story, finding);
	if (root->level == LEVEL_PROVEN || analysis_is_ripe(analysis, finding->since))
		return true;
	vec_foreach(node, &story->cause)
		if ((*node)->type == PARTY_THREAD && (*node)->thread->since == finding->since)
			analysis->conclusion->has_ageless_wait |= thread_is_restless(analysis, *node);
	return false;
}

static void finish(struct analysis *analysis, struct story *story)
{
	bool of_jobs = story->finding.kind == KIND_JOB_CYCLE || story->finding.kind == KIND_JOB_STALLED;
	const char *cause;

	chain_build(analysis, story);
	ends_work_out(analysis, story);
	if (story->doubt)
		vec_push(analysis->arena, &story->finding.notes, story->doubt);
	cause = of_jobs ? job_story_word(analysis, story) : lock_story_word(analysis, story);
	finding_conclude(analysis, &story->finding, occurrence_of(analysis->arena, story->lead), cause);
}

static int compare_stories(const void *left, const void *right)
{
	const struct story *a = *(struct story *const *)left, *b = *(struct story *const *)right;

	return (int)b->finding.certainty - (int)a->finding.certainty
	               ?: (a->finding.since > b->finding.since) - (a->finding.since < b->finding.since)
	               ?: (a->lead->index > b->lead->index) - (a->lead->index < b->lead->index);
}

void stories_tell(struct analysis *analysis)
{
	root_vec roots = roots_find(analysis->arena, &analysis->nodes);
	const bool *outlasting = roots.count ? doubts_outlasting(analysis) : NULL;
	VEC(struct story *) stories = {};
	struct table by_occurrence = {};

	vec_foreach(root, &roots) {
		struct story *story = arena_new(analysis->arena, struct story);

		if (begin(analysis, *root, outlasting, story))
			vec_push(analysis->arena, &stories, story);
	}
	vec_sort(&stories, compare_stories);
	vec_foreach(story, &stories) {
		const char *key = arena_printf(analysis->arena, "%d %s", (*story)->finding.kind,
		                               occurrence_of(analysis->arena, (*story)->lead));
		struct story *first = table_get_string(&by_occurrence, key);

		if (first)
			vec_push(analysis->arena, &first->roots, take(*story)->roots.items[0]);
		else
			table_set_string(analysis->arena, &by_occurrence, key, *story);
	}
	vec_foreach(story, &stories)
		if (*story)
			finish(analysis, *story);
}
