/* Starts each trail: from the thread's state, from what it was seen to repeat, or from its kind of wait. */
#include <signal.h>

#include "analyze/waits/udev_wait.h"
#include "analyze/why/habit_attempt.h"
#include "analyze/why/kinship.h"
#include "analyze/why/language_step.h"
#include "base/duration.h"
#include "runtime/glibc/frames.h"

/* A timeout of this length or less, in a wait that lasts, is one round of a loop. */
#define LONGEST_POLL (2 * SECOND)
#define YOUNGEST_CYCLE (300 * MSEC)

static void end_in_state(struct inquiry *inquiry, struct trail *trail, enum answer_state state,
                         enum cause_type type, enum weight weight, const char *clause)
{
	trail_end(inquiry, trail, type, weight, NULL);
	trail->state = state;
	trail->end.clause = clause;
}

static bool was_stopped_by_terminal(struct analysis *analysis, const struct process *process)
{
	return analysis_has_revision(analysis, REVISION_ANSWERS) && analysis_has_signals(analysis, process) &&
	       (process->signals.stopped_by == SIGTTIN || process->signals.stopped_by == SIGTTOU);
}

static void stopped_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *tracer =
		trail->thread->tracer ? analysis_process(inquiry->analysis, trail->thread->tracer) : NULL;
	const char *clause = "is stopped";
	enum end_detail detail = END_PLAIN;

	if (trail->thread->wait.sleep == SLEEP_FROZEN)
		clause = "is frozen";
	else if (tracer)
		clause = arena_printf(inquiry->arena, "is stopped by its tracer, pid %d (%s)", tracer->pid,
		                      tracer->name);
	else if (was_stopped_by_terminal(inquiry->analysis, trail->process))
		detail = END_BACKGROUND;
	end_in_state(inquiry, trail, STATE_STOPPED, CAUSE_STOPPED, WEIGHT_PAUSED,
	             detail == END_BACKGROUND ? "is stopped, as its job used the terminal from the background"
	                                      : clause);
	trail->end.detail = detail;
}

static void zombie_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *parent = analysis_process(inquiry->analysis, trail->process->parent);
	struct spot zombie = {.process = trail->process};

	if (parent)
		trail_hop(inquiry, trail, "has ended, and has not been reaped by its parent, %s",
		          (struct spot){.process = parent});
	end_in_state(inquiry, trail, STATE_BLOCKED, CAUSE_ZOMBIE, WEIGHT_UNREAPED,
	             "has ended, and its parent has not reaped it");
	trail->end.spot = zombie;
}

void sleep_step(struct inquiry *inquiry, struct trail *trail)
{
	nsec_t length = trail->thread->wait.deadline.length;

	end_in_state(inquiry, trail, STATE_SLEEPING, CAUSE_TIMER, WEIGHT_TIMER,
	             length >= ENDLESS_SLEEP ? "sleeps for ever"
	             : length >= 100 * MSEC  ? arena_printf(inquiry->arena, "is in a sleep of %s",
	                                                    duration_format(inquiry->arena, length))
	                                     : "sleeps");
}

static void follow_wait(struct inquiry *inquiry, struct trail *trail)
{
	const struct wait *wait = &trail->thread->wait;

	switch (wait->kind) {
	case WAIT_SLEEP:
		return sleep_step(inquiry, trail);
	case WAIT_SIGNAL:
		/* select() and poll() on no descriptor are old ways to sleep. */
		if (wait_will_time_out(wait) && wait->call != SYSCALL_rt_sigtimedwait)
			return sleep_step(inquiry, trail);
		return signal_step(inquiry, trail);
	case WAIT_CHILD:
		return child_step(inquiry, trail);
	case WAIT_IDLE:
	case WAIT_LOCK:
	case WAIT_JOIN:
		return futex_step(inquiry, trail);
	case WAIT_OPEN:
		return open_step(inquiry, trail);
	case WAIT_FLOCK:
	case WAIT_RECORD_LOCK:
		return file_lock_step(inquiry, trail);
	case WAIT_READ:
	case WAIT_WRITE:
	case WAIT_SPLICE:
	case WAIT_ACCEPT:
	case WAIT_CONNECT:
	case WAIT_POLL:
	case WAIT_SELECT:
	case WAIT_EPOLL:
	case WAIT_EVENTS:
		return descriptors_step(inquiry, trail);
	case WAIT_NONE:
	case WAIT_KINDS:
		break;
	}
	/* After a stop, a sleep goes on in restart_syscall, which does not say what it resumes. */
	if (wait_will_time_out(wait) &&
	    (wait->call == SYSCALL_restart_syscall || wait->call == SYSCALL_futex))
		return sleep_step(inquiry, trail);
	kernel_step(inquiry, trail);
}

/* Follows the call that the thread keeps trying, as if it blocked. */
static bool attempt_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct repeated_call *attempt = trail->habit.attempt;
	struct thread *thread = arena_copy(inquiry->arena, trail->thread, sizeof(*thread));
	struct trail draft = *trail;

	thread->state = THREAD_ASLEEP;
	thread->wait = attempt->wait;
	thread->awaited_fact.state = FACT_KNOWN;
	thread->awaited.items = attempt->awaited.items;
	thread->awaited.count = attempt->awaited.count;
	draft.thread = thread;
	draft.attempt = attempt;
	follow_wait(inquiry, &draft);
	if (draft.state != STATE_BLOCKED && !draft.next)
		return false;
	*trail = draft;
	/* A server that reaps its idle workers now and then is as idle as they are. */
	if (trail->state != STATE_IDLE) {
		trail->state = STATE_POLLING;
		trail->weight = MAX(trail->weight, WEIGHT_QUIET);
	}
	trail->since_is_lower_bound = true;
	if (trail->hops.count) {
		trail->hops.items->format = "%.0s";
		trail->hops.items->suffix = trail->habit.phrase;
		trail->hops.items->guessed |= attempt->is_guessed;
	}
	if (!trail->next)
		trail->end.clause = trail->habit.phrase;
	return true;
}

/* A tight loop on a lock or a child still waits for somebody. On a descriptor, the loop itself is the fault.
 */
static bool awaits_somebody(const struct habit *habit)
{
	enum wait_kind kind = habit->attempt ? habit->attempt->wait.kind : WAIT_NONE;

	return habit->attempt && (habit->kind == HABIT_POLLS || kind == WAIT_FLOCK ||
	                          kind == WAIT_RECORD_LOCK || kind == WAIT_CHILD);
}

static bool habit_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct habit *habit = &trail->habit;

	if (habit->attempt && habit_is_shortage(habit->attempt)) {
		end_in_state(inquiry, trail, habit->kind == HABIT_SPINS ? STATE_RUNNING : STATE_POLLING,
		             habit->kind == HABIT_SPINS ? CAUSE_SPINNING : CAUSE_KERNEL, WEIGHT_SPINNING,
		             habit->phrase);
		trail->end.detail = END_SHORTAGE;
		return true;
	}
	if (awaits_somebody(habit) && attempt_step(inquiry, trail))
		return true;
	if (habit->kind == HABIT_SPINS)
		end_in_state(inquiry, trail, STATE_RUNNING, CAUSE_SPINNING, WEIGHT_SPINNING,
		             habit->phrase ?: "spins");
	else if (habit->kind == HABIT_WORKS)
		end_in_state(inquiry, trail, STATE_RUNNING, CAUSE_BUSY, WEIGHT_BUSY,
		             habit->phrase ?: "is at work");
	else if (habit->kind == HABIT_POLLS && !habit->attempt)
		end_in_state(inquiry, trail, STATE_POLLING, CAUSE_UNKNOWN, WEIGHT_UNKNOWN,
		             habit->phrase ?: "polls");
	else
		return false;
	if (habit->kind == HABIT_SPINS && habit->attempt && habit->attempt->awaited.count &&
	    habit->attempt->awaited.items->peer.state == SOCKET_HUNG_UP)
		trail->end.note = "The other end has closed the connection, so nothing more will come on it.";
	if (habit->kind == HABIT_SPINS && habit->stack &&
	    (frames_pass_through(habit->stack, "pthread_spin_lock") || frames_name_a_lock(habit->stack)))
		trail->end.fix = "nothing records who holds a spin lock: look for a path that does not "
				 "release it, or for two that are taken in different orders";
	return true;
}

static void running_step(struct inquiry *inquiry, struct trail *trail)
{
	if (trail->habit.kind == HABIT_TICKS) {
		end_in_state(inquiry, trail, STATE_SLEEPING, CAUSE_TIMER, WEIGHT_TIMER,
		             trail->habit.phrase ?: "sleeps");
		return;
	}
	end_in_state(inquiry, trail, STATE_RUNNING, CAUSE_BUSY, WEIGHT_BUSY, "is running");
	trail->end.clause = trail->habit.phrase ?: trail->end.clause;
	if (!trail->habit.note)
		trail->end.note = "It was not observed, so it is not known whether it gets on or spins.";
	trail->is_worth_observing = true;
}

/* Only a thread that wakes within the time allowed can show a habit, and an event loop that serves clients
 * has shown its own already. */
static void weigh_timeout(struct inquiry *inquiry, struct trail *trail)
{
	const struct analysis *analysis = inquiry->analysis;
	const struct thread *thread = trail->thread;
	nsec_t length = thread->wait.deadline.length, observe = analysis->snapshot->observe;

	trail->is_worth_observing = !trail->listens && trail->weight < WEIGHT_UNTAKEN &&
	                            (length ? thread->since + length <= analysis->now + observe
	                                    : thread->since >= analysis->now - observe);
	if (trail->state == STATE_BLOCKED && length && length <= LONGEST_POLL) {
		trail->state = STATE_POLLING;
		trail->since_is_lower_bound |= trail->since == thread->since;
	}
}

void thread_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct thread *thread = trail->thread;
	const struct wait *wait = &thread->wait;

	if (trail->process->pid == inquiry->analysis->snapshot->own_pid)
		return trail_idle(inquiry, trail, "this report");
	if (thread->state == THREAD_DEAD)
		return zombie_step(inquiry, trail);
	vfork_adopt_stop(inquiry, trail);
	if (trail->thread->state == THREAD_STOPPED)
		return stopped_step(inquiry, trail);
	if (deadlock_step(inquiry, trail))
		return;
	trail->habit = habit_of(inquiry->analysis, trail->process, thread);
	/* A thread that has been observed at work is more than the one wait that the look found. */
	if (((trail->habit.kind != HABIT_WORKS && trail->habit.kind != HABIT_SPINS) ||
	     thread->kernel_area == AREA_MEMORY_LIMIT) &&
	    (kernel_wait_step(inquiry, trail) || language_lock_step(inquiry, trail)))
		return;
	if ((udev_wait_is_followed(inquiry->analysis, trail->process) &&
	     graph_step(inquiry, trail, udev_wait)) ||
	    habit_step(inquiry, trail))
		return;
	if (thread->state == THREAD_RUNNING)
		return running_step(inquiry, trail);
	if (wait->sleep == SLEEP_UNINTERRUPTIBLE)
		return kernel_step(inquiry, trail);
	/* The same fact has the length of a timeout that was passed in memory. */
	if (wait_will_time_out(wait) && (wait->kind == WAIT_SLEEP || inquiry->analysis->snapshot->explains))
		analysis_has_awaited(inquiry->analysis, trail->process, thread);
	if (!language_step(inquiry, trail))
		follow_wait(inquiry, trail);
	if (wait_will_time_out(wait) && !thread_is_goroutine(thread))
		weigh_timeout(inquiry, trail);
	/* Two that keep answering each other can both be caught asleep. */
	if (trail->weight == WEIGHT_LOOP && trail->since > inquiry->analysis->now - YOUNGEST_CYCLE)
		trail->is_worth_observing = true;
	/* A script's loop has a new child in each round, so what it repeats says more than that child. */
	if (trail->state == STATE_SLEEPING && trail->habit.phrase && trail->next &&
	    process_is_shell(trail->process)) {
		trail->hops.count = 0;
		end_in_state(inquiry, trail, STATE_SLEEPING, CAUSE_TIMER, WEIGHT_TIMER, trail->habit.phrase);
	}
}
