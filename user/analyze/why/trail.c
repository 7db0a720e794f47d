#include "analyze/why/trail.h"

#include "analyze/graph/language.h"
#include "analyze/why/step.h"

enum {
	DEEPEST_TRAIL = 250, /* in threads; each takes a few frames of our stack */
	MOST_RETRIES = 1000,
	/* A blocking call of a client library polls its socket, and perhaps a descriptor or two to be woken
	 * by. */
	MOST_IN_A_CALL = 3
};

bool trail_is_loop(const struct trail *trail)
{
	return trail->is_open || trail->weight == WEIGHT_LOOP;
}

static enum weight weight_of(const struct trail *trail)
{
	return trail->is_open ? WEIGHT_LOOP : trail->weight;
}

bool trail_outweighs(const struct trail *a, const struct trail *b)
{
	return !b || (weight_of(a) != weight_of(b) ? weight_of(a) > weight_of(b) : a->length > b->length);
}

/* A thread that ran between two looks has lost its wait, which is right for a proof. An answer does better
 * with the wait that the first look found. */
static const struct thread *as_first_seen(struct arena *arena, const struct thread *thread)
{
	struct thread *copy;

	if (!thread->moved || thread->state == THREAD_DEAD || thread->state == THREAD_STOPPED)
		return thread;
	copy = arena_copy(arena, thread, sizeof(*thread));
	copy->wait = thread->left_wait;
	copy->state = copy->wait.call_number < 0 ? THREAD_RUNNING : THREAD_ASLEEP;
	return copy;
}

/* Trails that came back to an open one took that for a cycle. If it has found a way out after all, they must
 * be worked out again. */
static void forget_false_loops(struct inquiry *inquiry, const struct trail *trail, size_t first)
{
	if (!trail->was_reached || trail_is_loop(trail) || inquiry->retries++ >= MOST_RETRIES)
		return;
	while (inquiry->loops.count > first) {
		const struct trail *loop = inquiry->loops.items[--inquiry->loops.count];

		table_set_number(inquiry->arena, &inquiry->trails, loop->thread->tid, NULL);
		table_set_number(inquiry->arena, &inquiry->of_process, loop->process->pid, NULL);
	}
}

const struct trail *trail_of_thread(struct inquiry *inquiry, const struct process *process,
                                    const struct thread *thread)
{
	struct trail *trail = table_get_number(&inquiry->trails, thread->tid), draft;
	size_t loops = inquiry->loops.count;

	if (trail) {
		trail->was_reached |= trail->is_open;
		return trail;
	}
	analysis_consult(inquiry->analysis, process);
	trail = arena_new(inquiry->arena, struct trail);
	draft = (struct trail){process, as_first_seen(inquiry->arena, thread), .self = trail,
	                       .since = thread->since, .since_is_lower_bound = thread->since_is_lower_bound};
	*trail = draft;
	trail->is_open = true;
	table_set_number(inquiry->arena, &inquiry->trails, thread->tid, trail);
	if (++inquiry->depth > DEEPEST_TRAIL)
		trail_end(inquiry, &draft, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		          "something further down a chain that is too long to follow");
	else
		thread_step(inquiry, &draft);
	inquiry->depth--;
	draft.was_reached = trail->was_reached;
	*trail = draft;
	if (trail_is_loop(trail))
		vec_push(inquiry->arena, &inquiry->loops, trail);
	if (trail_is_loop(trail) && !process->in_scope && !process->is_kernel_thread)
		vec_push(inquiry->arena, &inquiry->outsiders, process->pid);
	forget_false_loops(inquiry, trail, loops);
	return trail;
}

static bool waits_beside(const struct thread *a, const struct thread *b)
{
	return wait_is_on_futex(&a->wait) && wait_is_on_futex(&b->wait) && a->wait.futex.address &&
	       a->wait.futex.address == b->wait.futex.address;
}

const struct trail *trail_of_process(struct inquiry *inquiry, const struct process *process,
                                     const struct thread *but)
{
	const struct trail *best = but ? NULL : table_get_number(&inquiry->of_process, process->pid),
			   *mover = NULL, *server = NULL;
	bool is_final = !but;

	if (best)
		return best;
	foreach_thread_or_goroutine(thread, process) {
		const struct trail *trail;

		if ((but && (thread->tid == but->tid || waits_beside(thread, but))) ||
		    (thread->state == THREAD_DEAD && process_live_thread(process)))
			continue;
		trail = trail_of_thread(inquiry, process, thread);
		is_final &= !trail->is_open;
		if (trail_outweighs(trail, best))
			best = trail;
		if (!trail->is_open && (trail->state == STATE_RUNNING || trail->state == STATE_SLEEPING))
			mover = mover ?: trail;
		if (!trail->is_open && trail->state == STATE_IDLE && trail->serves)
			server = server ?: trail;
	}
	/* The solver has weighed such threads, and has not called this a deadlock. */
	if (best && trail_is_loop(best) && mover)
		best = mover;
	/* A server with a heartbeat is idle, and not asleep. */
	if (server && !trail_is_loop(best) && best->weight <= WEIGHT_TIMER)
		best = server;
	if (is_final)
		table_set_number(inquiry->arena, &inquiry->of_process, process->pid, (void *)best);
	return best;
}

static struct spot trail_spot(const struct trail *trail)
{
	return (struct spot){.thread = trail->thread, .process = trail->process};
}

static struct spot last_spot(const struct trail *trail)
{
	return trail->hops.count ? trail->hops.items[trail->hops.count - 1].to : trail_spot(trail);
}

struct hop *trail_hop(struct inquiry *inquiry, struct trail *trail, const char *format, struct spot to)
{
	return vec_push(inquiry->arena, &trail->hops, (struct hop){last_spot(trail), to, .format = format});
}

struct hop *trail_join(struct inquiry *inquiry, struct trail *trail, const char *format,
                       const struct trail *next)
{
	trail->state = STATE_BLOCKED;
	trail->next = next;
	trail->length = next->length + 1;
	trail->weight = weight_of(next);
	trail->stall = next->stall;
	trail->passes_kernel = next->passes_kernel;
	trail->end = next->end;
	if (next->is_open)
		trail->end = (struct end){
			CAUSE_CYCLE,
			.spot = trail_spot(next),
			next->process,
			next->thread,
			"is in a cycle of waits",
			.note = "The cycle is not proven: a timeout, a signal or another thread may end it."};
	else if (next->weight == WEIGHT_PAUSED)
		trail->weight = WEIGHT_STOPPED;
	return trail_hop(inquiry, trail, format, trail_spot(next));
}

void trail_end(struct inquiry *inquiry, struct trail *trail, enum cause_type type, enum weight weight,
               const char *goal)
{
	trail->state = STATE_BLOCKED;
	trail->weight = weight;
	trail->goal = goal;
	trail->next = NULL;
	trail->length = 0;
	trail->stall = (struct stall){};
	trail->end = (struct end){type, .spot = last_spot(trail), trail->process, trail->thread,
	                          .clause = goal ? arena_printf(inquiry->arena, "waits for %s", goal) : NULL};
}

void trail_idle(struct inquiry *inquiry, struct trail *trail, const char *goal)
{
	trail->hops.count = 0;
	trail_end(inquiry, trail, CAUSE_WORK, WEIGHT_IDLE, goal);
	trail->state = STATE_IDLE;
	trail->end.clause = arena_printf(inquiry->arena, "is idle, waiting for %s", goal);
}

void trail_idle_on(struct inquiry *inquiry, struct trail *trail, const struct process *source)
{
	trail->is_inward = source == trail->process;
	trail_idle(inquiry, trail,
	           trail->is_inward ? "events"
	                            : arena_printf(inquiry->arena, "input from pid %d (%s)", source->pid,
	                                           source->name));
}

bool trail_is_in_a_call(const struct trail *trail)
{
	const struct thread *thread = trail->thread;

	return (thread->tid == trail->process->pid || thread_is_main(trail->process, thread)) &&
	       thread->wait.kind != WAIT_EPOLL && thread->awaited.count <= MOST_IN_A_CALL;
}

bool trail_next_is_asleep(const struct trail *trail)
{
	return trail->end.type == CAUSE_TIMER || trail->end.type == CAUSE_WORK;
}

void trail_blame_next(struct inquiry *inquiry, struct trail *trail, enum cause_type type, const char *deed)
{
	const struct trail *next = trail->next;
	const char *doing = next->state == STATE_IDLE       ? "is idle"
	                    : next->state == STATE_SLEEPING ? "sleeps"
	                                                    : NULL;

	trail->end =
		(struct end){type, .spot = trail_spot(next), next->process, next->thread,
	                     .clause = doing ? arena_printf(inquiry->arena, "%s and %s", deed, doing) : deed};
}

void trail_stall(struct trail *trail, enum finding_kind kind, const struct process *culprit,
                 const struct awaited *awaited, nsec_t since)
{
	if (!trail->stall.origin && trail->end.type != CAUSE_CYCLE)
		trail->stall = (struct stall){trail->self, kind, culprit, awaited, .since = since};
}
