/* Waits for whoever holds a file lock, or the other end of a pipe or a FIFO. */
#include "analyze/graph/describe.h"
#include "analyze/waits/file_lock_wait.h"
#include "analyze/why/kinship.h"
#include "analyze/why/search.h"
#include "analyze/why/step.h"
#include "base/text.h"
#include "runtime/runtime.h"

enum {
	SMALL_FUNCTION = 256 /* bytes */
};

static void end_unseen(struct inquiry *inquiry, struct trail *trail, enum weight weight, const char *name)
{
	trail_end(inquiry, trail, CAUSE_UNKNOWN, weight,
	          arena_printf(inquiry->arena, "%s, whose holder was not found", name));
	trail->end.note = "It may be held on another host, outside this PID namespace, or by a process that "
			  "we may not read.";
}

static nsec_t later_of_both(const struct trail *trail)
{
	return MAX(trail->attempt ? 0 : trail->since, trail->end.thread->since);
}

/* What the daemon does meanwhile is beside the point, so the trail ends at it. */
static bool leak_step(struct inquiry *inquiry, struct trail *trail, const holding_vec *holdings,
                      const struct awaited *awaited, const char *deed)
{
	const struct process *oldest;
	process_vec holders = {};

	if (!kinship_all_left_behind(inquiry->analysis->snapshot, holdings, trail->process, awaited) ||
	    !search_is_complete(inquiry, trail))
		return false;
	oldest = holdings->items->process;
	vec_foreach(holding, holdings) {
		vec_push(inquiry->arena, &holders, holding->process);
		oldest = holding->process->start < oldest->start ? holding->process : oldest;
	}
	if (!process_live_thread(oldest))
		return false;
	analysis_process(inquiry->analysis, oldest->parent);
	analysis_process(inquiry->analysis, trail->process->parent);
	trail_hop(inquiry, trail, "is kept open by %s, which a command that has ended left behind",
	          (struct spot){.thread = process_live_thread(oldest), oldest})
		->guessed = true;
	trail_end(inquiry, trail, CAUSE_HOLDER, WEIGHT_ABANDONED, NULL);
	trail->end =
		(struct end){CAUSE_HOLDER,
	                     END_LEAK,
	                     {.process = oldest},
	                     oldest,
	                     process_live_thread(oldest),
	                     arena_printf(inquiry->arena,
	                                  "was left behind by a command that has ended, and still %s", deed),
	                     awaited,
	                     .holders = holders};
	trail_stall(trail, KIND_LEAKED_DESCRIPTOR, oldest, awaited, trail->since);
	return true;
}

/* Whether the holder is in the function that the waiter takes the lock in. Without names, it goes by how near
 * the two places are. */
static bool run_same_code(struct analysis *analysis, const struct trail *waiter, const struct trail *holder)
{
	const struct frame *caller = runtime_of(waiter->process)->call_of(&waiter->thread->stack).caller;

	if (!caller || !analysis_has_stack(analysis, holder->process, holder->thread))
		return false;
	vec_foreach(frame, &holder->thread->stack.frames)
		if (caller->function ? text_is(frame->function, caller->function)
		                     : text_is(frame->module, caller->module ?: "") &&
		                               frame->offset - caller->offset < SMALL_FUNCTION)
			return true;
	return false;
}

/* All threads of an interpreter are in the same native code, so this goes by the language's frames. */
static bool takes_turns(const struct language_thread *waiter, const struct language_thread *known,
                        const struct trail *holder)
{
	const struct frame *caller = stack_own_frame(&waiter->stack);

	if (!caller || !known || holder->next || known->wait.kind == ON_CONDITION)
		return false;
	vec_foreach(frame, &known->stack.frames)
		if (text_is(frame->function, caller->function ?: ""))
			return true;
	return false;
}

/* In many pools, one worker waits for the next task while it holds a lock, and the others queue for that
 * lock. Redis parks each I/O thread on a mutex that its main thread holds. */
static bool are_in_one_pool(struct analysis *analysis, const struct trail *waiter, const struct trail *holder)
{
	const struct process *a = waiter->process, *b = holder->process;
	const struct language_thread *known = process_language_thread(a, waiter->thread);

	if (a == b && known && known->wait.kind == ON_LOCK)
		return takes_turns(known, process_language_thread(b, holder->thread), holder);
	if (a != b)
		return a->forked && b->forked && a->parent == b->parent && holder->listens;
	return text_after(waiter->thread->name, "io_thd_") ||
	       (!holder->next && run_same_code(analysis, waiter, holder));
}

void lock_step_finish(struct inquiry *inquiry, struct trail *trail, const char *lock,
                      const struct awaited *awaited)
{
	struct end *end = &trail->end;

	if (end->detail == END_PROMPT)
		end->type = CAUSE_TERMINAL;
	if (end->type == CAUSE_STOPPED) {
		trail_stall(trail, KIND_STOPPED_HOLDER, end->process, awaited, later_of_both(trail));
	} else if (end->type == CAUSE_TERMINAL && end->detail != END_FULL) {
		trail->weight = WEIGHT_ABANDONED;
		trail_stall(trail, KIND_UNANSWERED_PROMPT, end->process, awaited, later_of_both(trail));
	} else if (end->type == CAUSE_WORK && are_in_one_pool(inquiry->analysis, trail, trail->next)) {
		return trail_idle(inquiry, trail, "its turn to wait for work");
	} else if (trail_next_is_asleep(trail)) {
		trail_blame_next(
			inquiry, trail, CAUSE_HOLDER,
			arena_printf(inquiry->arena, "%s %s",
		                     trail->hops.items[trail->hops.count - 1].guessed ? "may hold" : "holds",
		                     lock));
		end->detail = END_LOCK;
		end->awaited = awaited;
	}
	trail->weight = MAX(trail->weight, WEIGHT_HELD);
}

void file_lock_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct awaited *awaited = trail->thread->awaited.items;
	process_vec holders = {};
	const struct trail *next;
	holding_vec holdings;
	const char *name;

	if (!analysis_has_awaited(inquiry->analysis, trail->process, trail->thread) ||
	    !trail->thread->awaited.count)
		return trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		                 "a lock on a file that could not be read");
	name = arena_printf(inquiry->arena, "the lock on %s", awaited_name(inquiry->arena, awaited));
	trail_hop(inquiry, trail, "waits for %s", (struct spot){.name = name, .type = NODE_FILE_LOCK});
	holdings = search_holders(inquiry, trail, awaited, file_lock_conflicts);
	/* The lock is free only once all who share it have let go, so the way out must name them all. */
	search_is_complete(inquiry, trail);
	if (leak_step(inquiry, trail, &holdings, awaited, arena_printf(inquiry->arena, "holds %s", name)))
		return;
	next = search_heaviest(inquiry, &holdings, &holders);
	if (!next)
		return end_unseen(inquiry, trail, WEIGHT_HELD, name);
	trail_join(inquiry, trail, "is held by %s", next);
	lock_step_finish(inquiry, trail, name, awaited);
	if (trail->end.awaited == awaited || (trail->end.type == CAUSE_STOPPED && !trail->end.holders.count))
		trail->end.holders = holders;
}

static bool is_far_end(const struct node *pipe, const struct holding *holding)
{
	const struct descriptor *held = holding->descriptor;

	return held->kind == pipe->awaited->descriptor.kind &&
	       (pipe->awaited->for_writing ? held->reads : held->writes);
}

static bool is_stopped(const struct process *process)
{
	const struct thread *thread = process_live_thread(process);

	return thread && thread->state == THREAD_STOPPED;
}

/* A worker reads its tasks from its parent, and an event loop reads a pipe of its own to be woken. Both are
 * idle. */
static bool input_step(struct inquiry *inquiry, struct trail *trail, const holding_vec *holdings)
{
	vec_foreach(holding, holdings)
		if (holding->process == trail->process ||
		    (kinship_is_ancestor(inquiry->analysis->snapshot, holding->process, trail->process) &&
		     !is_stopped(holding->process))) {
			trail_idle_on(inquiry, trail, holding->process);
			return true;
		}
	return false;
}

/* Any one holder could go on, so the pipe is stalled only if all of them rest on something stopped. A worker
 * under a job that ^Z has stopped, and the supervisor of a paused container, are not held up. */
static bool rests_on_stopped(struct inquiry *inquiry, const struct trail *trail, const process_vec *holders,
                             const struct awaited *awaited)
{
	const struct process *culprit = trail->end.process;

	if (!awaited->for_writing &&
	    (kinship_is_ancestor(inquiry->analysis->snapshot, culprit, trail->process) ||
	     (trail->process->is_subreaper || trail->thread->wait.kind == WAIT_EPOLL ||
	      awaited->descriptor.kind == DESCRIPTOR_FIFO)))
		return false;
	vec_foreach(holder, holders) {
		const struct trail *other = trail_of_process(inquiry, *holder, NULL);

		if (other && other->end.type != CAUSE_STOPPED)
			return false;
	}
	return search_is_complete(inquiry, trail);
}

static void weigh_far_end(struct inquiry *inquiry, struct trail *trail, const process_vec *holders,
                          const struct awaited *awaited, const char *deed)
{
	bool is_full = awaited->for_writing && !awaited->for_hangup;

	if (trail->end.type == CAUSE_STOPPED) {
		trail->end.holders = trail->end.holders.count ? trail->end.holders : *holders;
		if (rests_on_stopped(inquiry, trail, holders, awaited))
			trail_stall(trail, KIND_STOPPED_HOLDER, trail->end.process, awaited,
			            later_of_both(trail));
	} else if (trail->end.type == CAUSE_WORK && !awaited->for_writing &&
	           trail->thread->tid != trail->process->pid) {
		trail_idle(inquiry, trail, "the output of a process that is idle");
		trail->is_inward = true;
	} else if (trail_next_is_asleep(trail)) {
		trail_blame_next(inquiry, trail, CAUSE_HOLDER, deed);
		trail->end.detail = is_full ? END_FULL : END_PLAIN;
		trail->end.awaited = awaited;
		trail->end.holders = *holders;
		trail->weight = is_full ? WEIGHT_HELD : WEIGHT_QUIET;
		if (is_full)
			search_is_complete(inquiry, trail);
	}
}

void pipe_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const char *name = awaited_name(inquiry->arena, awaited);
	const char *deed = arena_printf(
		inquiry->arena, awaited->for_writing ? "does not read %s" : "has the write end of %s", name);
	process_vec holders = {};
	const struct trail *next;
	holding_vec holdings;

	if (awaited->for_hangup ||
	    (awaited->descriptor.reads && awaited->descriptor.writes && !awaited->for_writing))
		return trail_idle(inquiry, trail,
		                  awaited->descriptor.path ? arena_printf(inquiry->arena, "input on %s", name)
		                                           : "events");
	if (!awaited->for_writing && search_stops_at_parent(inquiry, trail, awaited, is_far_end))
		return trail_idle_on(inquiry, trail,
		                     analysis_process(inquiry->analysis, trail->process->parent));
	holdings = search_holders(inquiry, trail, awaited, is_far_end);
	if (!awaited->for_writing && input_step(inquiry, trail, &holdings))
		return;
	trail_hop(inquiry, trail, awaited->for_writing ? "waits to write to %s" : "waits to read from %s",
	          (struct spot){.name = name, .type = NODE_PIPE});
	if (leak_step(inquiry, trail, &holdings, awaited, arena_printf(inquiry->arena, "has %s open", name)))
		return;
	next = search_heaviest(inquiry, &holdings, &holders);
	if (!next && awaited->descriptor.kind == DESCRIPTOR_FIFO && !awaited->for_writing)
		return trail_idle(inquiry, trail, arena_printf(inquiry->arena, "input on %s", name));
	if (!next)
		return end_unseen(inquiry, trail, awaited->for_writing ? WEIGHT_HELD : WEIGHT_QUIET, name);
	trail_join(inquiry, trail,
	           awaited->for_writing ? "is full, and its read end is held by %s"
	                                : "is empty, and its write end is held by %s",
	           next);
	weigh_far_end(inquiry, trail, &holders, awaited, deed);
}
