#include "output/format/digest.h"

#include "base/text.h"
#include "output/format/prose.h"

static void add_resting(struct arena *arena, struct digest *digest, struct table *groups,
                        const struct answer *answer)
{
	const char *key = arena_printf(arena, "%d %s", answer->state, answer->doing);
	struct resting *group = table_get_string(groups, key);

	if (!group) {
		group = vec_push(arena, &digest->resting, (struct resting){answer, 0});
		table_set_string(arena, groups, key, group);
	}
	group->threads += answer->count;
}

static const char *all_at_rest(struct arena *arena, const struct digest *digest, bool blind)
{
	int64_t threads = 0, idle = 0;
	const char *state;

	vec_foreach(group, &digest->resting) {
		threads += group->threads;
		idle += group->first->state == STATE_IDLE ? group->threads : 0;
	}
	if (!threads)
		return blind ? "No wait to explain in what could be seen"
		             : "No wait to explain: apart from idle threads, none has waited for --min-age";
	state = idle == threads ? "idle" : idle ? "idle or sleeping" : "sleeping";
	return arena_printf(arena, "All %s threads%s are %s", prose_number(arena, threads),
	                    blind ? " that could be seen" : "", state);
}

static bool is_resting(const struct answer *answer)
{
	return answer->state == STATE_IDLE || answer->state == STATE_SLEEPING;
}

/* Even if all threads rest, the first is worth more than a count when it waits for another, or is nearly
 * alone. */
static bool first_is_told_in_full(const answer_vec *answers)
{
	int64_t threads = 0;

	vec_foreach(answer, answers) {
		if (!is_resting(answer))
			return false;
		threads += answer->count;
	}
	return answers->count && (threads <= 2 || answers->items[0].chain.count);
}

struct digest digest_of(struct arena *arena, const struct verdict *verdict)
{
	/* Allocate room for every group now, so that none moves while the table points to it. */
	size_t most = verdict->answers.count;
	struct digest digest = {.resting = {arena_array(arena, struct resting, most), 0, most}};
	struct table groups = {};
	bool first_in_full = first_is_told_in_full(&verdict->answers);

	vec_foreach(answer, &verdict->answers) {
		if (is_resting(answer) && !(first_in_full && answer == verdict->answers.items))
			add_resting(arena, &digest, &groups, answer);
		else
			vec_push(arena, &digest.active, answer);
	}
	if (digest.active.count)
		digest.headline = prose_answer(arena, digest.active.items[0]);
	else if (digest.resting.count || !verdict->findings.count)
		digest.headline = all_at_rest(arena, &digest, gaps_are_blind(&verdict->gaps));
	return digest;
}

/* The chain and the cause call a process of one thread by its pid. */
static const char *thread_name(const struct answer *answer)
{
	const struct chain_node *same =
		answer->chain.count ? &answer->chain.items[0].from : &answer->cause_node;

	if (node_type_has(same->type, IS_TASK) && (same->tid ?: same->pid) == answer->thread.tid)
		return same->name;
	return answer->thread.name;
}

const char *digest_describe(struct arena *arena, const struct resting *resting)
{
	const struct answer *first = resting->first;
	const char *state = first->state == STATE_IDLE && !text_after(first->doing, "idle") ? "idle, " : "";

	if (resting->threads == 1)
		return arena_printf(arena, "%s is %s%s", thread_name(first), state, first->doing);
	return arena_printf(arena, "%s threads are %s%s", prose_number(arena, resting->threads), state,
	                    first->doing);
}
