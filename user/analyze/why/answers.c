#include "analyze/why/answers.h"

#include "analyze/graph/describe.h"
#include "analyze/graph/language.h"
#include "analyze/why/deadlocks.h"
#include "analyze/why/job_causes.h"
#include "analyze/why/remedy.h"
#include "analyze/why/runtimes.h"
#include "analyze/why/stalls.h"
#include "analyze/why/waiters.h"
#include "base/duration.h"
#include "base/text.h"

enum {
	/* Each thread of one long chain has an answer, so whole chains for all would take quadratic space. */
	MOST_WHOLE_CHAINS = 32,
	LINKS_OF_OTHERS = 6,
	MOST_UNWOUND = 16 /* of the threads that are alike inside the kernel */
};

struct group {
	const struct trail *trail; /* of the thread that has waited longest */
	const struct finding *finding;
	const struct finding *young; /* what will be its finding at --min-age, or NULL */
	int count;
};

typedef VEC(struct group *) group_vec;

struct crowd {
	struct group *group; /* of the last one whose stack was read */
	int count;
};

/* On a whole host, only what has lasted is of interest. A thread that polls, and any thread without BPF, may
 * have been at it for as long as its process has lived. */
static bool is_of_interest(const struct analysis *analysis, const struct trail *trail)
{
	nsec_t limit = analysis->now - analysis->snapshot->min_age;

	if (analysis->snapshot->scoped || trail->weight == WEIGHT_DEADLOCK)
		return true;
	if (trail->state == STATE_IDLE || (trail->state == STATE_RUNNING && trail->end.type == CAUSE_BUSY) ||
	    (trail->state == STATE_SLEEPING && trail->since > limit))
		return false;
	if (trail->since_is_lower_bound || trail->state == STATE_POLLING || trail->state == STATE_RUNNING)
		return analysis_started(analysis, trail->process) <= limit;
	return trail->since <= limit;
}

static const struct finding *finding_of(struct inquiry *inquiry, const struct trail *trail)
{
	const struct finding *finding =
		trail->end.root ? deadlocks_finding(inquiry, trail->end.root,
	                                            &inquiry->analysis->conclusion->verdict.findings)
				: stalls_finding(inquiry, trail);

	vec_foreach(other, &inquiry->analysis->conclusion->verdict.findings)
		if (!finding && trail->state != STATE_IDLE &&
		    (other->kind == KIND_JOB_STALLED ||
		     (other->kind == KIND_INHERITED_LOCK && trail->end.type == CAUSE_SPINNING)) &&
		    ints_contain(&other->pids, trail->process->pid))
			finding = other;
	return finding;
}

/* A wait that a language has named needs no native frames to be told apart, which spares unwinding a pool. */
static bool is_placed_by_language(const struct language_thread *known)
{
	return known && (known->wait.kind || (known->role == THREAD_OF_RUNTIME && !known->goroutine));
}

/* Threads are alike if they are at the same place in the same program, and their trails end at the same
 * thing. */
static const char *likeness(struct arena *arena, const struct trail *trail)
{
	const struct end *end = &trail->end;
	const struct language_thread *known = process_language_thread(trail->process, trail->thread);
	const struct language_thread *last = process_language_thread(end->process, end->thread);
	uint64_t place = known ? stack_hash(&known->stack) + 3 * stack_hash(&known->creator) : 0;

	place += is_placed_by_language(known) ? 0 : stack_hash(&trail->thread->stack);
	if (trail->next && !end->root && last)
		place += 5 * stack_hash(&last->stack);
	if (trail->state == STATE_IDLE || trail->state == STATE_SLEEPING)
		return arena_printf(arena, "%d %llx %s %s", trail->state, (unsigned long long)place,
		                    trail->process->name, trail->goal ?: "");
	return arena_printf(arena, "%d %llx %s %d %d %p %s", trail->state, (unsigned long long)place,
	                    trail->process->name, end->type,
	                    end->root || end->spot.name ? 0 : end->process->pid, (const void *)end->root,
	                    end->spot.name ?: "");
}

static struct group *add_to_group(struct inquiry *inquiry, struct table *by_likeness, group_vec *groups,
                                  const struct trail *trail)
{
	cleanup(arena_free) struct arena scratch = {};
	const char *key = likeness(&scratch, trail);
	const struct language_thread *known = process_language_thread(trail->process, trail->thread);
	struct group *group = table_get_string(by_likeness, key);

	if (!group) {
		group = *vec_push(inquiry->arena, groups, arena_new(inquiry->arena, struct group));
		table_set_string(inquiry->arena, by_likeness, key, group);
	}
	if (!group->count || trail->since < group->trail->since)
		group->trail = trail;
	group->count += MIN(known ? MAX(known->count, 1) : 1, INT32_MAX - group->count);
	return group;
}

static struct crowd *crowd_of(struct inquiry *inquiry, struct table *crowds, const struct trail *trail)
{
	const char *key = waiters_kernel_likeness(inquiry->analysis, trail);

	if (key && !table_get_string(crowds, key))
		table_set_string(inquiry->arena, crowds, key, arena_new(inquiry->arena, struct crowd));
	return table_get_string(crowds, key);
}

static bool is_in_cycle(const struct trail *trail)
{
	return trail->stuck && (trail->stuck->solved.root || (trail->end.spot.node->rule.dead_end &&
	                                                      trail->stuck->edges.items->to->solved.root));
}

static int rank(const struct group *group)
{
	const struct trail *trail = group->trail;
	int certainty = group->finding && group->finding->kind != KIND_JOB_STALLED
	                        ? (int)group->finding->certainty
	                        : 0;

	return trail->state == STATE_IDLE
	               ? -1 - thread_is_of_runtime(trail->process, trail->thread)
	               : 2 * (certainty * (WEIGHT_DEADLOCK + 1) + (int)trail->weight) +
	                         (is_in_cycle(trail) && trail->thread->wait.kind != WAIT_JOIN &&
	                          !thread_is_of_runtime(trail->process, trail->thread));
}

/* Of a deadlock, a member explains most. Of any other hang, the thread furthest from the cause does, since
 * its chain has all the others. */
static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return rank(b) - rank(a) ?: b->trail->length - a->trail->length ?: b->count - a->count ?: compare_ints(&a->trail->thread->tid, &b->trail->thread->tid);
}

static const char *age_of(const struct inquiry *inquiry, const struct trail *trail)
{
	nsec_t age = inquiry->analysis->now - trail->since;

	if (age < 100 * MSEC)
		return NULL;
	return arena_printf(inquiry->arena, "%s%s", trail->since_is_lower_bound ? "at least " : "",
	                    duration_format(inquiry->arena, age));
}

static const char *goal_of(struct inquiry *inquiry, const struct trail *trail, const struct answer *answer)
{
	const struct end *end = &trail->end;
	const char *first = answer->chain.count ? answer->chain.items->to.name : "others";
	struct arena *arena = inquiry->arena;

	if (end->root && end->spot.node->rule.dead_end)
		return arena_printf(arena, "%s, %s", first,
		                    is_in_cycle(trail) ? "which nobody is left to release"
		                                       : "and so for a lock that nobody is left to release");
	if (end->thread->tid != trail->thread->tid)
		return arena_printf(arena, "%s, which %s", trail_name(arena, end->process, end->thread),
		                    end->clause ?: "waits");
	if (end->type == CAUSE_CYCLE && !trail->goal)
		return arena_printf(arena, "%s, and so in the end for itself", first);
	return trail->goal;
}

static const char *summary_of_attempt(struct arena *arena, const struct trail *trail, const char *who,
                                      const char *goal)
{
	const struct end *end = &trail->end;

	if (end->thread->tid == trail->thread->tid)
		return arena_printf(arena, "%s %s%s", who, trail->habit.phrase,
		                    trail->next ? ", and is itself what that waits for" : "");
	if (end->detail == END_LOCK && end->awaited == trail->attempt->awaited.items)
		return arena_printf(arena, "%s %s; %s holds it", who, trail->habit.phrase,
		                    trail_name(arena, end->process, NULL));
	return arena_printf(arena, "%s %s, and so waits for %s", who, trail->habit.phrase, goal);
}

static bool is_first_mention(struct inquiry *inquiry, const struct finding *finding)
{
	bool is_first = !table_get_string(&inquiry->mentioned, finding->id);

	table_set_string(inquiry->arena, &inquiry->mentioned, finding->id, inquiry);
	return is_first;
}

/* The first answer for a deadlock tells the whole of it, in the finding's words. */
static void word(struct inquiry *inquiry, const struct trail *trail, const struct finding *finding,
                 struct answer *answer)
{
	struct arena *arena = inquiry->arena;
	const char *who = trail_name(arena, trail->process, trail->thread), *age = age_of(inquiry, trail);
	const char *goal = goal_of(inquiry, trail, answer), *clause = trail->end.clause ?: "waits";

	answer->doing = trail->state == STATE_SLEEPING ? "sleeping"
	                : goal ? arena_printf(arena, "waiting for %s", trail->goal ?: goal)
	                       : answer_state_names[trail->state];
	if (is_in_cycle(trail) && finding && is_first_mention(inquiry, finding))
		answer->summary = arena_printf(arena, "%s: %s deadlock%s%s", finding->summary,
		                               finding->certainty == CERTAINTY_PROVEN ? "a" : "probably a",
		                               age ? ", for " : "", age ?: "");
	else if (trail->state == STATE_IDLE && !trail->next)
		answer->summary = arena_printf(arena, "%s is idle, waiting for %s", who, trail->goal);
	else if (trail->attempt && trail->habit.phrase)
		answer->summary = summary_of_attempt(arena, trail, who, goal);
	else if (trail->state == STATE_STOPPED && age)
		answer->summary = arena_printf(arena, "%s %s, and last ran %s ago", who, clause, age);
	else if (!goal)
		answer->summary = arena_printf(arena, "%s %s", who, clause);
	else if (age)
		answer->summary = arena_printf(arena, "%s has waited %s for %s", who, age, goal);
	else
		answer->summary = arena_printf(arena, "%s waits for %s", who, goal);
}

static void advise(struct inquiry *inquiry, const struct group *group, struct answer *answer)
{
	const struct finding *finding = group->young ?: group->finding;
	struct remedy remedy;

	if (finding && finding->kind != KIND_JOB_STALLED) {
		remedy = (struct remedy){*finding->unblock ? finding->unblock : NULL, finding->unblock_effect,
		                         finding->fix};
		answer->ends = finding->ends;
		answer->ends_at = finding->ends_at;
		if (finding->kind == KIND_INHERITED_LOCK)
			answer->cause = CAUSE_CYCLE;
	} else {
		remedy = remedy_of(inquiry, group->trail);
		answer->ends = trail_ends(inquiry->analysis, group->trail, &answer->ends_at);
	}
	answer->unblock = remedy.command;
	answer->unblock_effect = remedy.effect;
	answer->fix = remedy.fix;
	if (group->trail->end.note)
		vec_push(inquiry->arena, &answer->notes, group->trail->end.note);
	if (group->trail->habit.note && group->trail->state != STATE_IDLE)
		vec_push(inquiry->arena, &answer->notes, group->trail->habit.note);
	for (size_t i = 0; group->young && i < group->young->notes.count; i++)
		vec_push(inquiry->arena, &answer->notes, group->young->notes.items[i]);
	if (group->trail->end.root && !group->finding)
		vec_push(inquiry->arena, &answer->notes,
		         "This is not proven, and has not lasted --min-age, so it is no finding yet.");
}

static struct chain_node describe_answering(struct analysis *analysis, const struct trail *trail)
{
	struct chain_node shown = describe_thread(analysis, trail->process, trail->thread);

	if (trail->habit.stack)
		shown.stack = language_stack(analysis, trail->process, trail->thread, trail->habit.stack);
	else if (shown.stack.frames.count && trail->state != STATE_IDLE &&
	         analysis->conclusion->verdict.answers.count < MOST_WHOLE_CHAINS)
		analysis_has(analysis, trail->thread->sources_fact,
		             (struct need){NEED_SOURCES, shown.pid, .tid = shown.tid});
	return shown;
}

static void add_answer(struct inquiry *inquiry, const struct group *group)
{
	struct analysis *analysis = inquiry->analysis;
	answer_vec *answers = &analysis->conclusion->verdict.answers;
	const struct trail *trail = group->trail;
	struct chain_builder chain = {.analysis = analysis};
	struct answer answer = {describe_answering(analysis, trail),
	                        group->count,
	                        trail->state,
	                        .since = trail->since,
	                        .since_is_lower_bound = trail->since_is_lower_bound,
	                        .cause = trail->end.type,
	                        .cause_node = trail_describe(analysis, &trail->end.spot),
	                        .finding = group->finding ? group->finding->id : NULL};

	trail_add_all(&chain, trail, answers->count < MOST_WHOLE_CHAINS ? SIZE_MAX : LINKS_OF_OTHERS);
	answer.chain = chain.links;
	word(inquiry, trail, group->young ?: group->finding, &answer);
	advise(inquiry, group, &answer);
	job_causes_note_stop(inquiry, trail, &answer);
	if (analysis->snapshot->asked)
		runtime_note_unread(analysis, trail->process, trail->thread);
	vec_push(inquiry->arena, answers, answer);
}

void answers_build(struct inquiry *inquiry)
{
	struct analysis *analysis = inquiry->analysis;
	struct table by_likeness = {}, crowds = {};
	group_vec groups = {};
	trail_vec trails = {};

	vec_foreach(process, &analysis->snapshot->processes)
		foreach_thread_or_goroutine(thread, process)
			if (process->in_scope &&
			    (thread->state != THREAD_DEAD || !process_live_thread(process)))
				vec_push(inquiry->arena, &trails, trail_of_thread(inquiry, process, thread));
	vec_foreach(trail, &trails) {
		struct crowd *crowd = crowd_of(inquiry, &crowds, *trail);
		struct group *group;

		if (!is_of_interest(analysis, *trail))
			continue;
		if (crowd && ++crowd->count > MOST_UNWOUND) {
			crowd->group->count++;
			continue;
		}
		if ((*trail)->thread->state != THREAD_DEAD &&
		    !is_placed_by_language(
			    language_thread_of(analysis, (*trail)->process, (*trail)->thread, true)) &&
		    !language_is_pending(analysis, (*trail)->process))
			analysis_has_stack(analysis, (*trail)->process, (*trail)->thread);
		group = add_to_group(inquiry, &by_likeness, &groups, *trail);
		if (crowd)
			crowd->group = group;
	}
	vec_foreach(group, &groups) {
		const struct trail *trail = (*group)->trail;

		(*group)->finding = finding_of(inquiry, trail);
		if (trail->end.root && !(*group)->finding)
			(*group)->young =
				deadlocks_finding(inquiry, trail->end.root, &analysis->young_findings);
	}
	vec_sort(&groups, compare_groups);
	vec_foreach(group, &groups)
		add_answer(inquiry, *group);
	inquiry->answered = trails;
}
