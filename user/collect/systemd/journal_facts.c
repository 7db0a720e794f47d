/* Reads the facts that only the journal has: the jobs that a manager has dropped, and a unit's last lines. */
#include "base/clock.h"
#include "base/guard.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "systemd/journal.h"

/* Its files may be large, and on a slow disk. */
#define JOURNAL_PATIENCE (3 * SECOND)
/* A line from longer before a unit's failure is no longer about it. */
#define OLDEST_LINE (10 * MINUTE)
enum {
	NAME_SIZE = 256,
	MOST_DROPS = 256
};

struct reading {
	struct journal_author author;
	char unit[NAME_SIZE];
	nsec_t from;
	nsec_t until;
	dropped_job_vec drops;
	struct unit_log log;
};

static struct reading reading_for(const struct snapshot *snapshot, const struct manager *manager)
{
	struct reading reading = {.author = {manager->pid, .uid = manager->is_user ? manager->uid : -1}};

	snprintf(reading.author.boot_id, sizeof(reading.author.boot_id), "%s", snapshot->origin.boot_id);
	return reading;
}

static int read_drops(struct arena *arena, void *arguments)
{
	struct reading *reading = arguments;

	return journal_read_dropped_jobs(&reading->author, arena, &reading->drops);
}

static void keep_latest(struct arena *arena, const dropped_job_vec *found, dropped_job_vec *kept)
{
	for (size_t i = found->count; i-- && kept->count < MOST_DROPS;) {
		const struct dropped_job *drop = &found->items[i];
		struct dropped_job *copy;
		bool is_known = false;

		vec_foreach(other, kept)
			is_known |= text_is(other->unit, drop->unit);
		if (is_known)
			continue;
		copy = vec_push(arena, kept,
		                (struct dropped_job){arena_strdup(arena, drop->unit), .time = drop->time});
		vec_foreach(name, &drop->cycle)
			vec_push(arena, &copy->cycle, arena_strdup(arena, *name));
	}
}

/* What an earlier reading found is kept, since the journal drops its oldest entries. */
static void ask_for_dropped_jobs(unused struct collector *collector, struct snapshot *snapshot,
                                 const struct need *need, unused nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	cleanup(arena_free) struct arena scratch = {};
	nsec_t spent = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	struct drops drops = {.fact.state = FACT_KNOWN};
	struct reading reading;
	int r;

	if (!manager || manager->drops.fact.state)
		return;
	reading = reading_for(snapshot, manager);
	r = guard_run_patiently(GUARD_JOURNAL, read_drops, &reading, sizeof(reading), &scratch,
	                        JOURNAL_PATIENCE);
	keep_latest(&drops.arena, &reading.drops, &drops.jobs);
	keep_latest(&drops.arena, &manager->drops.jobs, &drops.jobs);
	drops.has_no_journal = r == -ENODATA;
	if (r < 0 && !drops.has_no_journal)
		drops.fact = (struct fact){FACT_FAILED, -r};
	drops.read_at = clock_now();
	drops.cost = clock_read(CLOCK_PROCESS_CPUTIME_ID) - spent;
	arena_free(&manager->drops.arena);
	manager->drops = drops;
}

static int read_log(struct arena *arena, void *arguments)
{
	struct reading *reading = arguments;

	return journal_read_unit_log(&reading->author, reading->unit, reading->from, reading->until, arena,
	                             &reading->log);
}

static void ask_for_unit_log(unused struct collector *collector, struct snapshot *snapshot,
                             const struct need *need, unused nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct unit *unit = manager ? manager_find_unit(manager, need->unit) : NULL;
	struct reading reading;
	int r;

	if (!unit || unit->log_fact.state)
		return;
	reading = reading_for(snapshot, manager);
	snprintf(reading.unit, sizeof(reading.unit), "%s", unit->name);
	reading.from = unit->state_changed - OLDEST_LINE;
	/* A looping unit's present run has yet to fail. */
	reading.until = unit->main_pid || unit->control_pid ? MAX(unit->main_started, unit->inactive_exited)
	                                                    : INT64_MAX;
	r = guard_run_patiently(GUARD_JOURNAL, read_log, &reading, sizeof(reading), &unit->arena,
	                        JOURNAL_PATIENCE);
	unit->log = reading.log.lines;
	unit->logged_code = reading.log.exit_code;
	unit->logged_status = reading.log.exit_status;
	unit->log_fact = r < 0 ? (struct fact){FACT_FAILED, -r} : (struct fact){.state = FACT_KNOWN};
}

const struct fact_reader dropped_jobs_fact_reader = {.ask = ask_for_dropped_jobs};
const struct fact_reader unit_log_fact_reader = {.ask = ask_for_unit_log};
