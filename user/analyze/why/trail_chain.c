#include "analyze/why/trail_chain.h"

#include "analyze/graph/describe.h"
#include "analyze/graph/language.h"
#include "analyze/waits/timers.h"
#include "base/text.h"

enum {
	MOST_WEIGHED = 64 /* threads of a trail whose timeouts are looked at */
};

struct chain_node trail_describe(struct analysis *analysis, const struct spot *spot)
{
	struct chain_node shown;
	const struct stack *sampled;
	struct stack stack;

	if (spot->node)
		return describe_node(analysis, spot->node);
	if (!spot->process)
		return (struct chain_node){spot->type, .name = spot->name};
	if (!spot->thread || spot->thread->state == THREAD_DEAD)
		return describe_process(analysis, spot->process);
	shown = describe_thread(analysis, spot->process, spot->thread);
	sampled = habit_of(analysis, spot->process, spot->thread).stack;
	if (sampled)
		shown.stack = language_stack(analysis, spot->process, spot->thread, sampled);
	if (process_live_threads(spot->process) > 1)
		return shown;
	stack = shown.stack;
	shown = describe_process(analysis, spot->process);
	shown.stack = stack;
	return shown;
}

const char *trail_name(struct arena *arena, const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = thread ? process_language_thread(process, thread) : NULL;

	if (known && known->goroutine)
		return arena_printf(arena, "%s (%s)", thread_title(arena, process, thread), process->name);
	if (!thread || thread->tid == process->pid)
		return arena_printf(arena, "pid %d (%s)", process->pid, process->name);
	if (text_is(thread_name(process, thread), process->name))
		return arena_printf(arena, "thread %d of pid %d (%s)", thread->tid, process->pid,
		                    process->name);
	return arena_printf(arena, "thread %d (%s) of pid %d (%s)", thread->tid, thread_name(process, thread),
	                    process->pid, process->name);
}

/* The thread at the end has no link of its own, so the last link says what it does. */
static bool is_last(const struct trail *trail)
{
	return !trail->stuck && (!trail->hops.count || (trail->state == STATE_IDLE && !trail->next));
}

static struct link link_of(struct analysis *analysis, const struct trail *trail, const struct hop *hop)
{
	struct link link = {trail_describe(analysis, &hop->from), trail_describe(analysis, &hop->to),
	                    .guessed = hop->guessed};
	const char *name = link.to.name;
	bool ends = hop == trail->hops.items + trail->hops.count - 1 && trail->next && is_last(trail->next) &&
	            trail->next->end.clause;

	/* A whole command line would push what follows it off the screen. */
	if (link.to.type == NODE_PROCESS && hop->to.process && !(hop->suffix && ends))
		name = process_title(analysis, hop->to.process);
	else if (link.to.type == NODE_THREAD && !link.to.goroutine && hop->to.process &&
	         hop->to.process != trail->process)
		name = arena_printf(analysis->arena, "%s of pid %d", name, link.to.pid);
	link.why = arena_printf(analysis->arena, "%s%s", arena_printf(analysis->arena, hop->format, name),
	                        hop->suffix ?: "");
	/* The first hop of a thread that polls says what it tries, and does not end in a name. */
	if (ends && trail->attempt && hop == trail->hops.items)
		link.why =
			arena_printf(analysis->arena, "%s; %s %s", link.why, name, trail->next->end.clause);
	else if (ends)
		link.why = arena_printf(analysis->arena, "%s, %s %s", link.why, hop->suffix ? "and" : "which",
		                        trail->next->end.clause);
	return link;
}

void trail_add_hops(struct chain_builder *chain, const struct trail *trail, unsigned flags)
{
	vec_foreach(hop, &trail->hops) {
		struct link link = link_of(chain->analysis, trail, hop);
		const char *key =
			arena_printf(chain->analysis->arena, "%s\n%s", link.from.name, link.to.name);

		/* The waiters of one lock share the hop to its holder. */
		if (table_get_string(&chain->added_edges, key))
			continue;
		table_set_string(chain->analysis->arena, &chain->added_edges, key, chain);
		link.victim = flags & LINK_VICTIM;
		chain_add_link(chain, link, flags & LINK_GROUPED);
	}
}

static void add_deadlock(struct chain_builder *chain, const struct node *node, bool whole)
{
	if (whole) {
		chain_follow(chain, node);
		return;
	}
	vec_foreach(edge, &node->edges)
		if (!edge->is_weak && edge->to->solved.stuck[LEVEL_LOOSE])
			return chain_add_edge(chain, node, edge, 0);
}

void trail_add_all(struct chain_builder *chain, const struct trail *trail, size_t most)
{
	cleanup(arena_free) struct arena arena = {};
	struct table passed = {};

	for (; trail && chain->links.count < most && !table_get_number(&passed, trail->thread->tid);
	     trail = trail->next) {
		table_set_number(&arena, &passed, trail->thread->tid, chain);
		if (trail->stuck)
			add_deadlock(chain, trail->stuck, most == SIZE_MAX);
		trail_add_hops(chain, trail, 0);
	}
}

/* Whether nothing but a person can change what the trail ends at. */
static bool ends_for_good(const struct trail *trail)
{
	const struct end *end = &trail->end;

	return end->type == CAUSE_STOPPED ||
	       (end->detail == END_LEAK && !wait_will_time_out(&end->thread->wait)) ||
	       end->type == CAUSE_TERMINAL ||
	       (end->type == CAUSE_NO_WAKER && !end->note && end->detail == END_PLAIN);
}

enum ends trail_ends(struct analysis *analysis, const struct trail *trail, nsec_t *ret_at)
{
	bool is_known = analysis->snapshot->has_bpf && ends_for_good(trail);
	nsec_t at = INT64_MAX;

	/* A timer's signal may not get through there. */
	if (trail->passes_kernel) {
		*ret_at = 0;
		return ENDS_UNKNOWN;
	}
	for (int i = 0; trail && i < MOST_WEIGHED; i++, trail = trail->next) {
		const struct wait *wait = &trail->thread->wait;
		const struct timers *timers = process_timers(analysis, trail->process);
		nsec_t due = trail->thread->since + wait->deadline.length;

		if (trail->state == STATE_STOPPED)
			continue;
		is_known &= !wait_will_time_out(wait) && !trail->attempt &&
		            !process_has_timers(trail->process) &&
		            !analysis_consult(analysis, trail->process)->in_job;
		at = MIN(at, timers->kills_at ?: at);
		/* The end of a holder's sleep need not end the wait for it. */
		if (wait_will_time_out(wait) && wait->deadline.length &&
		    wait->deadline.length < ENDLESS_SLEEP && trail->state != STATE_POLLING &&
		    !trail->attempt && (!i || trail->state == STATE_BLOCKED))
			at = MIN(at, due);
		if (text_is(trail->process->name, "timeout"))
			at = MIN(at, timers->handled_at ?: at);
	}
	*ret_at = at == INT64_MAX ? 0 : at;
	return *ret_at ? ENDS_TIMEOUT : is_known && !trail ? ENDS_NEVER : ENDS_UNKNOWN;
}
