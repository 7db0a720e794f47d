#include "engine/scan/examination.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define PAUSE (100 * MSEC)
enum {
	MOST_TRIES = 3
};

static struct conclusion scan_again(struct scanner *scanner, struct conclusion *old, nsec_t pause)
{
	log_debug("scanning again");
	verdict_free(&old->verdict);
	clock_sleep(pause);
	vec_foreach(manager, &scanner->snapshot.managers)
		manager_forget(manager);
	scanner->snapshot.managers.count = MIN(scanner->snapshot.managers.count, 1);
	scanner_begin(scanner, scanner->deadline);
	return scanner_conclude(scanner);
}

/* Returns a manager to which a call has failed in a way that a scan does not yet count as a gap; else NULL.
 */
static const struct manager *unanswering_manager(const struct scanner *scanner)
{
	vec_foreach(manager, &scanner->snapshot.managers)
		if (manager->pid && manager->last_error && manager->jobs_fact.state != FACT_FAILED)
			return manager;
	return NULL;
}

/* systemd tells every client of every job, so a stuck systemctl can be caught on a CPU, where it shows no
 * wait. Its name only decides whether to scan again, and no finding rests on it. */
static bool has_awake_client(const struct snapshot *snapshot)
{
	const struct manager *system = snapshot_system_manager(snapshot);

	vec_foreach(process, &snapshot->processes) {
		const struct thread *thread = process_live_thread(process);

		if (system && (system->jobs.count || process->in_scope) &&
		    text_is(process->name, "systemctl") && thread &&
		    (thread->state == THREAD_RUNNING || thread->moved))
			return true;
	}
	return false;
}

/* Whether the scan is worth repeating: a signal handler wakes a stuck thread for a moment, a heartbeat or a
 * client of systemd is caught on a CPU, and a reload makes systemd drop the connection once. */
static bool was_unlucky(const struct scanner *scanner, const struct conclusion *conclusion)
{
	return scanner->lost_a_finding || has_awake_client(&scanner->snapshot) ||
	       (conclusion->has_awake_bystander && !conclusion->verdict.findings.count) ||
	       unanswering_manager(scanner);
}

static bool lacks_ages(const struct scanner *scanner, const struct conclusion *conclusion, nsec_t began)
{
	return conclusion->has_wait_of_unknown_age ||
	       (!scanner->tasks.has_ages && conclusion->old_enough_at >= began + scanner->settings->min_age);
}

/* A person who asks why wants the answer now. It describes the wait whatever its age, so nothing is hidden.
 */
static struct conclusion do_without_ages(struct scanner *scanner, struct conclusion conclusion)
{
	scanner_add_gap(scanner, (struct gap){GAP_NOT_EXAMINED, "the age of a wait",
	                                      "it is unknown, so the wait is described but is no finding",
	                                      "give --min-age 0s, or use `check`, which watches it that long",
	                                      .blind = false});
	return scanner_reconsider(scanner, &conclusion);
}

/* Waits for --min-age and scans again. Without BPF, and for a thread that signals keep waking, a
 * wait's age is known only by watching it. */
static struct conclusion await_min_age(struct scanner *scanner, struct conclusion conclusion)
{
	struct gap gap = {GAP_TIMEOUT, "a wait that looks stuck",
	                  "its age is unknown, and --timeout leaves no time to watch it for --min-age",
	                  "run again with --min-age 5s", .blind = true};
	nsec_t min_age = scanner->settings->min_age;
	nsec_t old_enough_at =
		conclusion.has_wait_of_unknown_age ? clock_now() + min_age : conclusion.old_enough_at;

	if (old_enough_at + SECOND < scanner->deadline)
		return scan_again(scanner, &conclusion, MAX(old_enough_at - clock_now(), 0));
	scanner_add_gap(scanner, gap);
	return scanner_reconsider(scanner, &conclusion);
}

struct conclusion examine(struct scanner *scanner)
{
	nsec_t began = scanner->snapshot.origin.now;
	struct conclusion conclusion = scanner_conclude(scanner);
	const struct manager *manager;

	for (int tries = 1; tries < MOST_TRIES && was_unlucky(scanner, &conclusion) &&
	                    clock_now() + SECOND < scanner->deadline;
	     tries++)
		conclusion = scan_again(scanner, &conclusion, PAUSE);
	if (lacks_ages(scanner, &conclusion, began))
		conclusion = scanner->snapshot.asked ? do_without_ages(scanner, conclusion)
		                                     : await_min_age(scanner, conclusion);
	manager = unanswering_manager(scanner);
	if (!manager)
		return conclusion;
	scanner_add_gap(scanner, manager_gap(&conclusion.verdict.arena, manager));
	return scanner_reconsider(scanner, &conclusion);
}
