/* Waits on one descriptor or on several, and waits to open a file. */
#include <signal.h>

#include "analyze/graph/describe.h"
#include "analyze/waits/waits.h"
#include "analyze/why/kinship.h"
#include "analyze/why/step.h"
#include "base/text.h"

enum {
	/* A thread that polls more descriptors than this is an event loop, and not a call that waits. */
	MOST_IN_ONE_CALL = 8
};

/* A shell that does job control ignores ^Z, and survives SIGTERM. A script's `read` does neither. */
static bool is_at_prompt(struct analysis *analysis, const struct process *process)
{
	const struct signals *signals = &process->signals;

	if (text_in(process->name, "agetty", "getty", "mingetty", "login"))
		return true;
	return process_is_shell(process) && analysis_has_signals(analysis, process) &&
	       signals->ignored & SIGNAL_BIT(SIGTSTP) &&
	       (signals->ignored | signals->caught) & SIGNAL_BIT(SIGTERM);
}

static void terminal_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const struct descriptor *terminal = &awaited->descriptor;
	struct spot spot = {
		.name = arena_printf(inquiry->arena, "terminal %s%s", terminal->path ?: "",
	                             terminal->type ? arena_printf(inquiry->arena, " (%s)", terminal->type)
	                                            : ""),
		.type = NODE_TERMINAL};

	if (!awaited->for_writing && is_at_prompt(inquiry->analysis, trail->process)) {
		trail_idle(inquiry, trail, "input at a prompt");
		trail->end.detail = END_PROMPT;
		trail->end.spot = spot;
		return;
	}
	trail_hop(inquiry, trail, awaited->for_writing ? "waits to write to %s" : "waits for input on %s",
	          spot);
	trail_end(inquiry, trail, CAUSE_TERMINAL, awaited->for_writing ? WEIGHT_HELD : WEIGHT_TERMINAL,
	          arena_printf(inquiry->arena, awaited->for_writing ? "%s to take its output" : "input on %s",
	                       spot.name));
	trail->end.detail = awaited->for_writing ? END_FULL : END_PLAIN;
}

static void other_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	const struct descriptor *descriptor = &awaited->descriptor;
	bool is_polled = wait_has(&trail->thread->wait, POLLS);

	if (udp_step(inquiry, trail, awaited))
		return;
	if (text_is(descriptor->type, "timerfd") && !is_polled) {
		trail_end(inquiry, trail, CAUSE_TIMER, WEIGHT_TIMER, "a timer");
		trail->state = STATE_SLEEPING;
	} else if (descriptor->path && !is_polled &&
	           (awaited->for_writing ||
	            !(text_after(descriptor->path, "/dev/") || text_after(descriptor->path, "/proc/") ||
	              text_after(descriptor->path, "/sys/")))) {
		kernel_step(inquiry, trail);
	} else if (text_is(descriptor->type, "inotify")) {
		trail_idle(inquiry, trail, "changes to files");
	} else if (is_polled && trail->thread->awaited.count > 1) {
		trail_idle(inquiry, trail, "events");
	} else {
		trail_idle(inquiry, trail, arena_printf(inquiry->arena, "events on %s", descriptor->path ?: descriptor->type ?: "a descriptor"));
	}
	/* sshd, tmux and `script` relay a terminal, and wait for whatever runs on it. */
	trail->listens = text_ends(descriptor->path, "/ptmx");
	if (trail->listens && !awaited->for_writing)
		trail_idle(inquiry, trail, "traffic on a terminal that it relays");
}

static void descriptor_step(struct inquiry *inquiry, struct trail *trail, const struct awaited *awaited)
{
	switch (awaited->descriptor.kind) {
	case DESCRIPTOR_PIPE:
	case DESCRIPTOR_FIFO:
		return pipe_step(inquiry, trail, awaited);
	case DESCRIPTOR_UNIX_SOCKET:
	case DESCRIPTOR_TCP_SOCKET:
		return socket_step(inquiry, trail, awaited);
	case DESCRIPTOR_TERMINAL:
		return terminal_step(inquiry, trail, awaited);
	case DESCRIPTOR_OTHER:
	case DESCRIPTOR_FILE:
	case DESCRIPTOR_EVENT:
	case DESCRIPTOR_SOCKET:
	case DESCRIPTOR_KINDS:
		break;
	}
	other_step(inquiry, trail, awaited);
}

/* Of an idle loop's descriptors, a listener says best what it is for. */
static int idle_rank(const struct trail *trail)
{
	return trail->listens                                     ? 3
	       : trail->serves || trail->end.detail == END_PROMPT ? 2
	                                                          : !text_is(trail->goal, "events");
}

static void add_systemd_edges(struct analysis *analysis, struct node *node)
{
	client_wait(analysis, node);
}

/* A loop with a listener goes on serving others whatever one descriptor does, so it is idle. One that serves
 * a single connection is held up by what it waits for on that client's behalf. */
static void choose_descriptor(struct inquiry *inquiry, struct trail *trail)
{
	struct trail best = {}, idlest = {};
	bool listens = false, is_inward = trail->thread->awaited.count,
	     serves = trail->thread->awaited.count > MOST_IN_ONE_CALL;

	vec_foreach(awaited, &trail->thread->awaited) {
		struct trail draft = *trail;

		if (awaited->is_ready)
			continue;
		descriptor_step(inquiry, &draft, awaited);
		listens |= draft.listens;
		is_inward &= draft.is_inward;
		serves |= draft.serves;
		if (draft.state == STATE_IDLE && (!idlest.thread || idle_rank(&draft) > idle_rank(&idlest)))
			idlest = draft;
		if (draft.state != STATE_IDLE && trail_outweighs(&draft, best.thread ? &best : NULL))
			best = draft;
	}
	if (best.thread && (!idlest.thread || (!listens && (!serves || best.weight >= WEIGHT_UNANSWERED))))
		*trail = best;
	else if (idlest.thread)
		*trail = idlest;
	else
		trail_idle(inquiry, trail, "events");
	trail->listens = listens;
	trail->is_inward = is_inward;
}

/* close() does not wake a call that is blocked on the descriptor. But the descriptor is also gone if the
 * thread has just gone on, so this is a guess. */
static bool closed_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct thread *thread = trail->thread;
	const char *name;

	if (thread->awaited_fact.state != FACT_GONE || wait_kinds[thread->wait.kind].object != ON_FD ||
	    thread->moved || trail->process->threads.count < 2)
		return false;
	name = arena_printf(inquiry->arena, "descriptor %d", thread->wait.fd);
	trail_hop(inquiry, trail, "waits on %s, which another thread has closed",
	          (struct spot){.name = name, .type = NODE_CONDITION})
		->guessed = true;
	trail_end(inquiry, trail, CAUSE_NO_WAKER, WEIGHT_NO_WAKER,
	          arena_printf(inquiry->arena, "%s, which another thread has closed", name));
	trail->end.fix = "close() does not wake a thread that is blocked on the descriptor: wake it first, "
			 "with shutdown() or through a second descriptor that it polls";
	return true;
}

static void unread_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct wait *wait = &trail->thread->wait;

	if (wait->kind == WAIT_ACCEPT)
		trail_idle(inquiry, trail, "clients");
	else if (wait_kinds[wait->kind].object == ON_FD && wait->fd >= 0)
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_QUIET,
		          arena_printf(inquiry->arena, "descriptor %d, which could not be read", wait->fd));
	else
		trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_QUIET, "a descriptor that could not be read");
}

void descriptors_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct thread *thread = trail->thread;
	bool is_loop = thread->wait.kind == WAIT_EVENTS || thread->wait.kind == WAIT_EPOLL;

	/* To list an epoll set holds up its server, and a timeout would have `watch` do that at every scan.
	 */
	if (is_loop && !inquiry->analysis->snapshot->explains &&
	    (thread->wait.kind == WAIT_EVENTS || wait_will_time_out(&thread->wait) ||
	     process_has_many_descriptors(trail->process)))
		return trail_idle(inquiry, trail, "events");
	if (!analysis_has_awaited(inquiry->analysis, trail->process, thread) && !is_loop) {
		if (!closed_step(inquiry, trail))
			unread_step(inquiry, trail);
		return;
	}
	if (!trail->attempt && graph_step(inquiry, trail, add_systemd_edges))
		return;
	choose_descriptor(inquiry, trail);
	if (trail->state == STATE_IDLE)
		postgres_step(inquiry, trail);
}

void open_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct awaited *awaited = trail->thread->awaited.items;
	struct spot spot = {.type = trail->attempt ? NODE_CONDITION : NODE_PIPE};

	if (!analysis_has_awaited(inquiry->analysis, trail->process, trail->thread) ||
	    !trail->thread->awaited.count || (!trail->attempt && awaited->descriptor.kind != DESCRIPTOR_FIFO))
		return kernel_step(inquiry, trail);
	spot.name = awaited_name(inquiry->arena, awaited);
	trail_hop(inquiry, trail,
	          awaited->for_writing ? "waits to open %s, which has no reader"
	                               : "waits to open %s, which has no writer",
	          spot);
	trail_end(inquiry, trail, CAUSE_NO_WAKER,
	          trail->thread->tid == trail->process->pid || !trail->attempt ? WEIGHT_NO_WAKER
	                                                                       : WEIGHT_QUIET,
	          trail->attempt ? arena_printf(inquiry->arena, "a change to %s", spot.name)
	                         : arena_printf(inquiry->arena, "a %s to open %s, which has none",
	                                        awaited->for_writing ? "reader" : "writer", spot.name));
	trail->end.detail = END_PATH;
	trail->end.awaited = trail->attempt ? NULL : awaited;
}
