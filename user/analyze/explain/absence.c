#include "analyze/explain/absence.h"

#include "analyze/findings/finding_class.h"
#include "analyze/waits/waits.h"

/* A signal handler wakes a stuck thread for less than this. */
#define BRIEF_ABSENCE SECOND
#define LONGEST_BLIND (30 * SECOND)

/* Attaching a debugger resets the age of a thread's wait, so a suspected finding takes --min-age to reappear.
 * This much is allowed on top of that. */
#define MIN_AGE_SLACK (5 * SECOND)

static bool is_of_systemd(const struct finding *finding)
{
	return finding_kinds[finding->kind].about == ABOUT_SYSTEMD;
}

static bool has_exited(const struct snapshot *snapshot, const struct finding *finding,
                       const struct chain_node *shown)
{
	const struct process *process = snapshot_find_process(snapshot, shown->pid);

	return shown->pid && !snapshot_find_kernel_thread(snapshot, shown->pid) &&
	       (!process || !process_live_thread(process) ||
	        process->start - snapshot->suspended > finding->since + SECOND);
}

static bool is_hidden(const gap_vec *gaps, const struct finding *finding)
{
	vec_foreach(gap, gaps)
		if (gap->blind && gap->reason != GAP_PID_NAMESPACE &&
		    (gap->reason == GAP_SYSTEMD ? is_of_systemd(finding)
		                                : !gap->pid || ints_contain(&finding->pids, gap->pid)))
			return true;
	return false;
}

enum wait_change {
	MOVED_ON,
	STILL_WAITS,
	STOPPED,
};

static bool goroutine_waits_at(const struct process *process, const struct link *link)
{
	vec_foreach(known, &process->language_threads.threads)
		if (known->goroutine == link->from.goroutine)
			return stack_hash(&known->stack) == stack_hash(&link->from.stack);
	return false;
}

static bool waits_for_language_lock(const struct process *process, const struct thread *thread,
                                    uint64_t address)
{
	const struct language_thread *known = process_language_thread(process, thread);

	return known && known->wait.kind == ON_LOCK && known->wait.address == address;
}

static enum wait_change compare_link(const struct snapshot *snapshot, const struct link *link)
{
	const struct process *process = snapshot_find_process(snapshot, link->from.pid);
	const struct thread *thread = process_find_thread(process, link->from.tid);

	if (link->from.type == NODE_JOB) {
		vec_foreach(manager, &snapshot->managers)
			if (manager_find_job(manager, link->from.job))
				return STILL_WAITS;
		return MOVED_ON;
	}
	if (link->from.type == NODE_LOCK && process && process->fork_locks.fact.state == FACT_KNOWN &&
	    link->from.address == process->libc.list_lock)
		return process->fork_locks.held_reads ? STILL_WAITS : MOVED_ON;
	if (link->from.goroutine && process && process_live_thread(process) &&
	    process_live_thread(process)->state == THREAD_STOPPED)
		return STOPPED;
	if (link->from.goroutine && !link->from.tid && process &&
	    process->language_threads.fact.state == FACT_KNOWN)
		return goroutine_waits_at(process, link) ? STILL_WAITS : MOVED_ON;
	if (link->from.type != NODE_THREAD || !link->from.tid)
		return STILL_WAITS;
	if (thread && thread->state == THREAD_STOPPED)
		return STOPPED;
	if (!thread)
		return MOVED_ON;
	if (link->to.type == NODE_LOCK)
		return wait_is_for_lock(&thread->wait, link->to.address) ||
		                       waits_for_language_lock(process, thread, link->to.address)
		               ? STILL_WAITS
		               : MOVED_ON;
	return wait_is_indefinite(&thread->wait) ? STILL_WAITS : MOVED_ON;
}

static enum wait_change compare_cause(const struct snapshot *snapshot, const struct finding *finding)
{
	enum wait_change change = STILL_WAITS;

	vec_foreach(link, &finding->chain) {
		enum wait_change part = link->victim ? STILL_WAITS : compare_link(snapshot, link);

		if (part == MOVED_ON)
			return MOVED_ON;
		change = part == STOPPED ? STOPPED : change;
	}
	return change;
}

bool hang_has_recovered(const struct snapshot *snapshot, const struct finding *finding, nsec_t absent_for)
{
	switch (compare_cause(snapshot, finding)) {
	case MOVED_ON:
		return absent_for >= BRIEF_ABSENCE;
	case STILL_WAITS:
		return absent_for >= snapshot->min_age + MIN_AGE_SLACK;
	case STOPPED:
		break;
	}
	return false;
}

bool fault_has_cleared(unused const struct snapshot *snapshot, unused const struct finding *finding,
                       nsec_t absent_for)
{
	return absent_for >= BRIEF_ABSENCE;
}

bool absence_explain(const struct snapshot *snapshot, const gap_vec *gaps, const struct finding *finding,
                     nsec_t absent_for, enum resolution *ret)
{
	const struct manager *manager = snapshot_system_manager(snapshot);

	*ret = RESOLVED_EXITED;
	vec_foreach(link, &finding->chain)
		if (finding_kinds[finding->kind].about == ABOUT_PROCESSES && !link->victim &&
		    has_exited(snapshot, finding, &link->from))
			return true;
	/* A risk comes from traced events, so it stays open for as long as its process lives. */
	if (finding->certainty == CERTAINTY_RISK)
		return false;
	*ret = RESOLVED_UNOBSERVABLE;
	if (is_hidden(gaps, finding) || (is_of_systemd(finding) && manager && manager->last_error))
		return absent_for >= LONGEST_BLIND;
	*ret = RESOLVED_RECOVERED;
	return finding_classes[finding->kind]->has_recovered(snapshot, finding, absent_for);
}
