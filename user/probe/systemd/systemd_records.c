#include "probe/systemd/systemd_records.h"

#include "base/text.h"
#include "probe/systemd/systemd_names.h"

enum {
	MOST_HELD = 16384,
	JOB_STATE_RUNNING = 1
};

static void drop_held(struct systemd_records *records)
{
	arena_free(&records->arena);
	records->arena = (struct arena){};
	records->held = (systemd_record_vec){};
}

void systemd_records_reset(struct systemd_records *records)
{
	drop_held(records);
	*records = (struct systemd_records){
		.ledger = records->ledger, .callers = records->callers, .queue = records->queue};
}

static void count_lost(struct systemd_records *records, uint64_t count)
{
	if (!count)
		return;
	event_queue_count_lost(records->queue, count);
	records->in_step = false;
	records->stale = true;
}

/* Catches the garbage that is read through a wrong struct offset, or from a page of PID 1
 * that is swapped out. */
static bool makes_sense(const struct systemd_record *record)
{
	bool has_state = record->kind == SYSTEMD_JOB_QUEUED || record->kind == SYSTEMD_JOB_RUNNING;

	return systemd_is_unit_name(record->unit) && systemd_job_type_name(record->job_type) &&
	       (!has_state || record->value <= JOB_STATE_RUNNING);
}

static void apply_job(struct systemd_records *records, const struct systemd_record *record)
{
	struct job_sighting seen = {record->time, (int)record->job, record->unit,
	                            .type = systemd_job_type_name(record->job_type)};
	const char *result = systemd_job_result_name(record->value);

	if (record->kind == SYSTEMD_JOB_QUEUED) {
		seen.running = record->value == JOB_STATE_RUNNING;
		systemd_ledger_queued(records->ledger, &seen);
	} else if (record->kind == SYSTEMD_JOB_RUNNING) {
		seen.running = true;
		systemd_ledger_changed(records->ledger, &seen);
	} else if (text_is(seen.type, "restart") && text_is(result, "done")) {
		/* The unit has stopped, and the same job now waits to start it. */
		seen.type = "start";
		systemd_ledger_changed(records->ledger, &seen);
	} else {
		systemd_ledger_finished(records->ledger, &seen, result);
	}
}

static void apply(struct systemd_records *records, const struct systemd_record *record)
{
	const char *state = systemd_unit_state_name(record->value);

	if (record->kind == SYSTEMD_RELOAD_BEGAN)
		systemd_ledger_reload(records->ledger, record->time);
	else if (record->kind == SYSTEMD_JOB_ASKED)
		systemd_callers_identify(records->callers, record);
	else if (!makes_sense(record))
		count_lost(records, records->trusted);
	else if (record->kind != SYSTEMD_UNIT_STATE)
		apply_job(records, record);
	else if (state)
		systemd_ledger_unit_state(records->ledger, record->time, record->unit, state);
}

static void trust(struct systemd_records *records)
{
	records->trusted = true;
	vec_foreach(record, &records->held)
		apply(records, record);
	drop_held(records);
}

static bool is_transition_of(const struct systemd_record *record, int job, const char *unit)
{
	return record->kind <= SYSTEMD_JOB_FINISHED && (int)record->job == job &&
	       text_is(unit, record->unit) && makes_sense(record);
}

/* Job records wait until the probes are trusted. Other records wait only to stay in order behind a held job
 * record, and for at most a second. */
static bool must_wait(const struct systemd_records *records, const struct systemd_record *record)
{
	return record->kind <= SYSTEMD_JOB_ASKED ||
	       (records->held.count && record->time < records->held.items[0].time + SECOND);
}

static void take_one(struct systemd_records *records, const struct systemd_record *record)
{
	int job = (int)record->job;

	if (record->kind == SYSTEMD_RELOAD_ENDED) {
		/* The jobs of units that the reload removed vanish without a transition, so
		 * list the jobs again. */
		records->stale = true;
		return;
	}
	if (record->kind == SYSTEMD_UNIT_STATE && !records->listed)
		return;
	if (!records->trusted && is_transition_of(record, job, systemd_ledger_unit_of(records->ledger, job)))
		trust(records);
	if (records->trusted || !must_wait(records, record))
		apply(records, record);
	else if (records->held.count < MOST_HELD)
		vec_push(&records->arena, &records->held, *record);
	else
		count_lost(records, 1);
}

void systemd_records_take(struct systemd_records *records, const systemd_record_vec *batch, uint64_t lost)
{
	vec_foreach(record, batch)
		take_one(records, record);
	count_lost(records, lost);
}

static bool holds_transition_of(const struct systemd_records *records, const struct job_sighting *job)
{
	vec_foreach(record, &records->held)
		if (is_transition_of(record, job->id, job->unit))
			return true;
	return false;
}

bool systemd_records_check(struct systemd_records *records, const struct job_sighting *signalled,
                           bool removed)
{
	bool queued;

	if (records->confirmed)
		return true;
	if (!records->trusted && holds_transition_of(records, signalled))
		trust(records);
	if (!records->in_step) {
		/* Records were lost, so the held ones are incomplete, and would only pile up. */
		if (records->stale)
			drop_held(records);
		return true;
	}
	queued = systemd_ledger_unit_of(records->ledger, signalled->id);
	/* A job that was queued before we attached can be announced after. */
	if (!removed)
		return records->trusted || queued;
	records->confirmed = records->trusted && !queued;
	return records->confirmed;
}
