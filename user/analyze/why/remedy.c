#include "analyze/why/remedy.h"

#include <signal.h>

#include "analyze/explain/job_finding.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/kernel_wait.h"
#include "analyze/why/kinship.h"
#include "analyze/why/runtimes.h"
#include "analyze/why/step.h"
#include "base/text.h"
#include "runtime/glibc/frames.h"

enum {
	MOST_PIDS = 32
};

static const struct remedy for_retries = {.effect = "it goes on once what it keeps trying succeeds",
                                          "give the loop a limit, so that it ends in an error"};

static const char *list_pids(struct arena *arena, int_vec *pids)
{
	string_vec words = {};

	vec_sort_unique(pids, compare_ints);
	vec_foreach(pid, pids)
		vec_push(arena, &words, arena_printf(arena, "%d", *pid));
	return text_join(arena, &words, " ");
}

/* A process that is well will clean up and exit in its handler for SIGTERM. One that is stuck may not. */
static bool needs_sigkill(struct analysis *analysis, const struct process *process, bool is_well)
{
	const struct thread *thread = process_live_thread(process);

	return process_survives_sigterm(analysis, process) &&
	       !(is_well && signals_catch(&process->signals, SIGTERM) && !process_is_shell(process) &&
	         thread && thread->state != THREAD_STOPPED);
}

static struct remedy end_processes(struct inquiry *inquiry, const struct process *process,
                                   const process_vec *others, bool are_well, const char *effect)
{
	bool stubborn = false;
	int_vec pids = {};

	for (size_t i = 0; i <= (others ? MIN(others->count, MOST_PIDS) : 0); i++) {
		const struct process *victim = i ? others->items[i - 1] : process;

		if (victim->pid == 1)
			continue;
		if (!process_can_be_killed(inquiry->analysis, victim))
			return (struct remedy){.effect = arena_printf(inquiry->arena,
			                                              "no signal ends pid %d while it waits "
			                                              "in the kernel: see `hangsnoop why %d`",
			                                              victim->pid, victim->pid)};
		vec_push(inquiry->arena, &pids, victim->pid);
		stubborn |= needs_sigkill(inquiry->analysis, victim, are_well);
	}
	if (!pids.count)
		return (struct remedy){
			.effect = "no signal ends PID 1: restart the waiter, or the container or host"};
	return (struct remedy){arena_printf(inquiry->arena, "kill %s%s", stubborn ? "-KILL " : "",
	                                    list_pids(inquiry->arena, &pids)),
	                       .effect = effect};
}

struct remedy remedy_kill(struct inquiry *inquiry, const struct process *process, const process_vec *others,
                          const char *effect)
{
	return end_processes(inquiry, process, others, false, effect);
}

static struct remedy with_fix(struct remedy remedy, const char *fix)
{
	remedy.fix = fix;
	return remedy;
}

static struct remedy thaw(struct inquiry *inquiry, const struct process *process)
{
	const struct identity *identity = &process->identity;
	struct arena *arena = inquiry->arena;
	struct remedy remedy = {.effect = "thaw its cgroup",
	                        .fix = "do not freeze or pause a process that others depend on, or give "
	                               "their waits a timeout"};

	if (!analysis_has_identity(inquiry->analysis, process) || !identity->cgroup)
		return remedy;
	if (identity->unit && !identity->container_id &&
	    text_is(path_name(identity->cgroup), identity->unit)) {
		remedy.command = unit_command(arena, "thaw", identity->unit);
		remedy.effect =
			"lets the unit go on; if systemd did not freeze it, write 0 to its cgroup.freeze";
		return remedy;
	}
	remedy.command =
		arena_printf(arena, "echo 0 > %s",
	                     text_shell_word(arena, arena_printf(arena, "/sys/fs/cgroup%s/cgroup.freeze",
	                                                         identity->cgroup)));
	remedy.effect =
		identity->container_id
			? "lets the container go on; its runtime's own `unpause` also keeps its records right"
			: "lets the cgroup go on, unless a parent cgroup or the version 1 freezer holds it";
	return remedy;
}

/* A whole job is stopped at once, so the other holders and the children need the signal too. */
static const char *stopped_family(struct inquiry *inquiry, const struct end *end)
{
	process_vec family = {};
	int_vec pids = {};

	vec_push(inquiry->arena, &family, end->process);
	vec_foreach(holder, &end->holders)
		vec_push(inquiry->arena, &family, *holder);
	for (size_t i = 0; i < family.count && pids.count < MOST_PIDS; i++) {
		if (!process_is_stopped_by_signal(inquiry->analysis, family.items[i]))
			continue;
		vec_push(inquiry->arena, &pids, family.items[i]->pid);
		vec_foreach(child, &analysis_consult(inquiry->analysis, family.items[i])->children)
			vec_push(inquiry->arena, &family, *child);
	}
	return list_pids(inquiry->arena, &pids);
}

static struct remedy resume(struct inquiry *inquiry, const struct end *end)
{
	const struct stack *stack = &end->thread->stack;

	return (struct remedy){
		arena_printf(inquiry->arena, "kill -CONT %s", stopped_family(inquiry, end)),
		frames_pass_through(stack, "read") || frames_pass_through(stack, "tcsetattr")
			? "lets it go on; if it stops again, it is a background job that needs its terminal: "
			  "use fg"
			: "lets it go on",
		"do not leave a process stopped (^Z, SIGSTOP) while others depend on it, or give their waits "
		"a timeout"};
}

static struct remedy for_stopped(struct inquiry *inquiry, const struct end *end)
{
	const struct process *tracer =
		end->thread->tracer ? analysis_process(inquiry->analysis, end->thread->tracer) : NULL;

	if (end->thread->wait.sleep == SLEEP_FROZEN)
		return thaw(inquiry, end->process);
	if (end->detail == END_BACKGROUND)
		return (struct remedy){
			arena_printf(inquiry->arena, "kill -KILL %s", stopped_family(inquiry, end)),
			"ends it; after SIGCONT it would only stop again, unless a shell's fg gives it the "
			"terminal",
			"take its input from /dev/null and use its option for asking no questions, or keep "
			"it in the foreground, as with timeout --foreground"};
	if (!end->thread->tracer)
		return resume(inquiry, end);
	if (!tracer)
		return (struct remedy){.effect = "continue or detach in the debugger that has stopped it"};
	if (process_is_stopped_by_signal(inquiry->analysis, tracer))
		return resume(inquiry,
		              &(struct end){.process = tracer, .thread = process_live_thread(tracer)});
	return (struct remedy){arena_printf(inquiry->arena, "kill %d", tracer->pid),
	                       "ends the tracer, which lets it go on, or ends it too if the tracer started "
	                       "it; to keep the tracer, continue or detach there",
	                       "do not leave a debugger attached to a process that others depend on"};
}

static const char *prompt_fix(const struct process *process)
{
	if (text_after(process->name, "git"))
		return "set GIT_TERMINAL_PROMPT=0, so that git fails instead of asking, and give it its "
		       "credentials";
	if (text_in(process->name, "ssh", "scp", "sftp"))
		return "pass -o BatchMode=yes, so that ssh fails instead of asking";
	if (text_in(process->name, "less", "more", "pager"))
		return "turn the pager off, with --no-pager or PAGER=cat";
	if (text_is(process->name, "sudo"))
		return "use sudo -n, which fails instead of asking";
	if (text_in(process->name, "dpkg", "apt", "apt-get", "frontend", "whiptail") ||
	    strstr(process->name, "postinst"))
		return "set DEBIAN_FRONTEND=noninteractive, and take the input of an unattended install from "
		       "/dev/null";
	return "where nobody attends it, use its option for asking no questions, or take its input from "
	       "/dev/null";
}

static struct remedy for_terminal(struct inquiry *inquiry, const struct end *end)
{
	if (end->detail == END_FULL)
		return (struct remedy){.effect = "press Ctrl-Q on that terminal; if that does not help, its "
		                                 "ssh connection or terminal program has stopped reading",
		                       "send a long-running program's output to a file"};
	if (end->detail == END_PROMPT)
		return with_fix(remedy_kill(inquiry, end->process, NULL,
		                            "ends that shell; to lose nothing, type exit in it instead"),
		                "do not leave a shell open under a lock or in a job");
	return with_fix(
		end_processes(
			inquiry, end->process, NULL, true,
			arena_printf(
				inquiry->arena,
				"makes the command that asks fail; to let it finish, answer on %s instead",
				end->spot.name)),
		prompt_fix(end->process));
}

static struct remedy for_holder(struct inquiry *inquiry, const struct trail *trail)
{
	const struct end *end = &trail->end;
	bool is_lock = end->awaited && end->awaited->descriptor.kind == DESCRIPTOR_FILE;

	switch (end->detail) {
	case END_LEAK:
		return with_fix(end_processes(inquiry, end->process, &end->holders, true,
		                              is_lock ? "ends what was left behind, and so frees the lock"
		                                      : "ends what was left behind, and so closes the pipe"),
		                is_lock ? "keep the lock's descriptor from the daemon: flock -o, 9>&- in a "
		                          "shell, or O_CLOEXEC"
		                        : "start the daemon with its streams redirected, as in </dev/null "
		                          ">/dev/null 2>&1, or end it before the command exits");
	case END_SESSION:
		return (struct remedy){
			arena_printf(inquiry->arena, "kill -TERM %d", end->process->pid),
			"ends that session and rolls back its transaction, as pg_terminate_backend() does; "
			"never use -KILL, which restarts the server",
			"have that client commit or roll back, and set idle_in_transaction_session_timeout"};
	case END_LOCK:
		if (!is_lock)
			return (struct remedy){.effect = "it goes on when the holder releases the lock; "
			                                 "short of that, only a restart ends it",
			                       "release the lock before sleeping or waiting for input"};
		return with_fix(
			end_processes(inquiry, end->process, &end->holders, true,
		                      "ends the holder, and so frees the lock; its work is cut short"),
			"have the holder release the lock sooner, or give its waiters a timeout");
	case END_FULL:
		return with_fix(remedy_kill(inquiry, end->process, &end->holders,
		                            "ends the reader, so that the write fails"),
		                "have the reader keep draining the pipe, or close it");
	case END_KERNEL_LOCK:
	case END_USERFAULT:
	case END_CORE_PIPE:
		return kernel_remedy_of_end(inquiry, trail);
	case END_RETRIED:
	case END_AT_WORK:
	case END_UNREAPED:
	case END_PLAIN:
	case END_PROMPT:
	case END_SHORTAGE:
	case END_BACKGROUND:
	case END_PATH:
		break;
	}
	return (struct remedy){
		.effect = arena_printf(inquiry->arena,
	                               "it goes on when pid %d writes to the pipe, closes it or exits",
	                               end->process->pid)};
}

static struct remedy for_peer(struct inquiry *inquiry, const struct end *end)
{
	const char *fix = "have the peer read and answer, and give the client a timeout, so that such a wait "
			  "ends in an error";

	if (end->detail == END_FULL)
		return with_fix(
			remedy_kill(
				inquiry, end->process, &end->holders,
				"ends the peer and all its connections, so that the waiter gets an error"),
			fix);
	return (struct remedy){
		.effect = arena_printf(
			inquiry->arena,
			"pid %d has taken the request: end the client and try again, or restart that server",
			end->process->pid),
		fix};
}

static struct remedy for_no_waker(struct inquiry *inquiry, const struct end *end)
{
	const char *fix = "a wake-up was lost or is never sent: wait in a loop on a flag that the waker sets "
			  "under the same mutex, and signal on every path";

	if (end->detail == END_PATH && end->awaited)
		return with_fix(
			remedy_kill(inquiry, end->process, NULL,
		                    arena_printf(inquiry->arena,
		                                 "ends it; to let it go on, open the FIFO for %s instead",
		                                 end->awaited->for_writing ? "reading" : "writing")),
			"start the FIFO's other side first, open it with O_NONBLOCK, or keep FIFOs out of "
			"the files that it is given");
	if (end->detail == END_PATH)
		return for_retries;
	if (end->note)
		return (struct remedy){};
	if (runtime_is_unread(end->process, end->thread))
		fix = "this is also how its language waits for a lock: take locks in one order, and do not "
		      "fork while threads run";
	return with_fix(
		remedy_kill(inquiry, end->process, NULL, "ends the process, and loses whatever is not saved"),
		fix);
}

/* A loop whose call fails for want of a resource goes on once it has that, so nothing needs to be killed. */
static struct remedy for_shortage(struct inquiry *inquiry, const struct end *end)
{
	const struct repeated_call *attempt = habit_of(inquiry->analysis, end->process, end->thread).attempt;

	switch (attempt ? attempt->error : 0) {
	case EMFILE:
		return (struct remedy){
			.effect = arena_printf(inquiry->arena,
		                               "it has reached its limit of open files: `prlimit --pid %d "
		                               "--nofile` shows that, and with =N raises it",
		                               end->process->pid),
			"close the descriptors that it leaks, or raise its limit (LimitNOFILE=, ulimit -n)"};
	case ENFILE:
		return (struct remedy){
			.effect =
				"the host has reached its limit of open files: raise the sysctl fs.file-max"};
	default:
		return (struct remedy){.effect = "it goes on once there is room: see `df` and `df -i` for "
		                                 "that file, and any quota",
		                       for_retries.fix};
	}
}

static struct remedy for_end(struct inquiry *inquiry, const struct trail *trail)
{
	const struct end *end = &trail->end;

	if (end->detail == END_SHORTAGE)
		return for_shortage(inquiry, end);
	switch (end->type) {
	case CAUSE_CYCLE:
		return remedy_kill(inquiry, end->process, NULL,
		                   "ends the process, and loses whatever is not saved");
	case CAUSE_STOPPED:
		return for_stopped(inquiry, end);
	case CAUSE_TERMINAL:
		return for_terminal(inquiry, end);
	case CAUSE_HOLDER:
		return for_holder(inquiry, trail);
	case CAUSE_PEER:
		return for_peer(inquiry, end);
	case CAUSE_REMOTE:
		return (struct remedy){
			.effect = arena_printf(
				inquiry->arena,
				"the cause is at %s or on the way there; restarting pid %d makes it try anew",
				end->spot.name, end->process->pid),
			"give the call a timeout, and the socket TCP keepalive"};
	case CAUSE_ZOMBIE:
		if (end->detail == END_UNREAPED)
			return kernel_remedy_of_end(inquiry, trail);
		return (struct remedy){
			.effect = arena_printf(inquiry->arena,
		                               "no signal removes a zombie: it goes when its parent, pid %d, "
		                               "reaps it or ends",
		                               end->process->parent),
			"have the parent wait for its children; in a container, run an init as PID 1"};
	case CAUSE_FILESYSTEM:
	case CAUSE_DEVICE:
	case CAUSE_KERNEL:
		return end->detail == END_RETRIED ? for_retries : kernel_remedy_of_end(inquiry, trail);
	case CAUSE_NO_WAKER:
		return for_no_waker(inquiry, end);
	case CAUSE_SPINNING:
		return with_fix(remedy_kill(inquiry, end->process, NULL,
		                            "ends the process, and loses whatever is not saved"),
		                habit_of(inquiry->analysis, end->process, end->thread).attempt
		                        ? "have the loop act on the result that it keeps getting: leave it "
		                          "at end of file or on an error, and block instead of trying again"
		                        : "give the loop in this stack a limit; if it waits for another "
		                          "thread, have it block on a condition variable");
	case CAUSE_UNKNOWN:
	case CAUSE_BUSY:
	case CAUSE_TIMER:
	case CAUSE_WORK:
	case CAUSE_TYPES:
		break;
	}
	return (struct remedy){};
}

struct remedy remedy_of(struct inquiry *inquiry, const struct trail *trail)
{
	struct remedy remedy = for_end(inquiry, trail);

	return kernel_remedy_amend(inquiry, trail, with_fix(remedy, trail->end.fix ?: remedy.fix));
}
