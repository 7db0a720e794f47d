/* The finding for a call that waits for a job that waits for its caller. */
#include "audit/rules/findings.h"
#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"

enum {
	MOST_NOTES = 10,
	LONG_CYCLE = 32,
};

struct ending {
	nsec_t after; /* 0: never */
	const char *cause;
};

static const char *side_name(enum job_side side)
{
	return side == SIDE_STOP ? "stop" : "start";
}

static const char *held_name(const struct job_call *call)
{
	return call->exec->holds == HOLDS_STOP     ? "stop"
	       : call->exec->holds == HOLDS_RELOAD ? "reload"
	                                           : "start";
}

static void consider(struct ending *ending, nsec_t after, const char *cause)
{
	if (after && (!ending->after || after < ending->after))
		*ending = (struct ending){after, cause};
}

static struct ending first_timeout(struct arena *arena, const wait_step_vec *cycle)
{
	struct ending ending = {};

	vec_foreach(step, cycle) {
		consider(&ending, step->to->job_timeout,
		         arena_printf(arena, "JobTimeoutSec= of %s", step->to->name));
		if (!step->call)
			continue;
		consider(&ending, step->from->running_timeout,
		         arena_printf(arena, "JobRunningTimeoutSec= of %s", step->from->name));
		consider(&ending, step->call->timeout, "the `timeout` around the call");
		consider(&ending, step->call->exec->timeout,
		         arena_printf(arena, "%s= of %s", step->call->exec->timeout_key, step->from->name));
	}
	return ending;
}

static const char *job_name(const wait_step_vec *cycle, size_t position)
{
	const struct wait_step *arrival = &cycle->items[position];

	if (position + 1 == cycle->count)
		return held_name(cycle->items[0].call);
	if (arrival->call && job_call_request(arrival->call) == REQUEST_RELOAD)
		return "reload";
	return side_name(arrival->to_side);
}

static const char *circumstance(struct arena *arena, const struct wait_step *step)
{
	switch (step->origin) {
	case ORIGIN_TIMER:
		return arena_printf(arena, "%s has a job at that time if its timer fires meanwhile",
		                    step->to->name);
	case ORIGIN_BOOT:
		return arena_printf(arena, "%s has a job at that time during boot", step->to->name);
	case ORIGIN_SHUTDOWN:
		return arena_printf(arena, "%s has a job at that time during shutdown", step->to->name);
	case ORIGIN_TOGETHER:
		return arena_printf(arena, "%s has a job at that time when it %ss together with the caller",
		                    step->to->name, side_name(step->to_side));
	default:
		return arena_printf(arena, "the call gives %s a job too, unless it is %s already",
		                    step->to->name, step->to_side == SIDE_STOP ? "down" : "up");
	}
}

static void add_links(struct arena *arena, struct finding *finding, const wait_step_vec *cycle)
{
	bool awaits_boot = cycle->items[0].call->request == REQUEST_END_OF_BOOT;

	for (size_t i = 0; i < cycle->count; i++) {
		const struct wait_step *step = &cycle->items[i];
		struct chain_node from = audit_unit_node(step->from, NODE_JOB),
				  to = audit_unit_node(step->to, NODE_JOB);
		const char *why;

		vec_push(arena, &finding->units, step->from->name);
		if (step->call) {
			audit_add_call_links(arena, finding, step->call, from, to,
			                     awaits_boot ? " and waits for the end of boot"
			                                 : " and waits for that job");
			continue;
		}
		if (awaits_boot)
			why = arena_printf(arena,
			                   "boot would end only when no job is left, and %s has one: %s",
			                   step->to->name, step->ordering->why);
		else
			why = arena_printf(arena, "%s job would wait for the %s job of %s: %s",
			                   job_name(cycle, i - 1), job_name(cycle, i), step->to->name,
			                   step->ordering->why);
		vec_push(arena, &finding->chain,
		         (struct link){from, to, why, step->ordering->place.file,
		                       .line = step->ordering->place.line});
		if (i + 1 < cycle->count && finding->notes.count < MOST_NOTES)
			vec_push(arena, &finding->notes, circumstance(arena, step));
	}
}

static const char *summarise(struct arena *arena, const wait_step_vec *cycle, struct ending ending)
{
	const struct job_call *call = cycle->items[0].call;
	const char *end = "no timeout would end it";

	if (job_call_restarts_caller(call))
		return arena_printf(
			arena,
			"%s restarts itself during its own %s: systemd would kill the call and begin again",
			call->caller->name, held_name(call));
	if (ending.after == DURATION_INFINITE)
		end = arena_printf(arena, "%s would end it", ending.cause);
	else if (ending.after)
		end = arena_printf(arena, "%s would end it after %s", ending.cause,
		                   duration_format(arena, ending.after));
	if (call->request == REQUEST_END_OF_BOOT)
		return arena_printf(
			arena,
			"%s can deadlock: its start job waits for `%s`, and boot waits for that job; %s",
			call->caller->name, audit_call_text(arena, call), end);
	return arena_printf(arena, "%s can deadlock: its %s job waits for `%s`, whose job waits for %s; %s",
	                    call->caller->name, held_name(call), audit_call_text(arena, call),
	                    call->caller->name, end);
}

static const char *advise(struct arena *arena, const struct job_call *call)
{
	const char *place = arena_printf(arena, "%s:%d", call->place.file, call->place.line);
	const char *change = arena_printf(arena, "call %s with --no-block in %s", call->tool, place);

	if (job_call_restarts_caller(call))
		return arena_printf(
			arena,
			"remove the call in %s; to try again after a failure, set Restart=on-failure "
			"and RestartSec= in %s",
			place, call->caller->name);
	if (call->request == REQUEST_END_OF_BOOT)
		return arena_printf(arena,
		                    "remove the call in %s and order %s after the units that it needs, or "
		                    "make the call from ExecStart= with Type=simple, which holds no job",
		                    place, call->caller->name);
	if (!text_in(call->tool, "systemctl", "systemd-run"))
		change = arena_printf(arena, "call `systemctl --no-block %s %s` in %s", call->verb,
		                      text_shell_word(arena, call->target->name), place);
	if (call->exec->timeout)
		return change;
	return arena_printf(arena, "%s; set %s= in %s", change, call->exec->timeout_key, call->caller->name);
}

/* A key for the cycle that does not depend on which of its calls it is entered from, or on the
 * calls' line numbers. */
static const char *cause_of(struct arena *arena, const wait_step_vec *cycle)
{
	string_vec calls = {};

	vec_foreach(step, cycle)
		if (step->call)
			vec_push(arena, &calls,
			         arena_printf(arena, "%s %s %s %s %s", audit_general_name(arena, step->from),
			                      step->call->exec->key, path_name(step->call->place.file),
			                      step->call->verb, audit_general_name(arena, step->to)));
	vec_sort(&calls, compare_strings);
	return text_join(arena, &calls, "; ");
}

/* Merges a later finding with the same cause into the earlier one. Returns whether the
 * earlier one has changed. */
static bool merge(struct arena *arena, struct finding *earlier, const struct finding *later,
                  struct place place)
{
	const char *note = arena_printf(arena, "the same call is made in %s:%d", place.file, place.line);

	vec_foreach(link, &earlier->chain)
		if (text_is(link->file, place.file) && link->line == place.line)
			return false;
	if (later->ends == ENDS_NEVER && earlier->ends != ENDS_NEVER)
		*earlier = *later;
	else if (earlier->notes.count < MOST_NOTES && !strings_contain(&earlier->notes, note))
		vec_push(arena, &earlier->notes, note);
	else
		return false;
	return true;
}

/* Whether the loop ever gives up is not known, so this is a gap and no finding. */
static void note_polling(struct arena *arena, const struct job_call *call)
{
	gap_add(arena, &call->caller->gaps,
	        (struct gap){
			GAP_NOT_EXAMINED, arena_printf(arena, "%s:%d", call->place.file, call->place.line),
			arena_printf(
				arena,
				"a loop polls `%s`, whose answer may not change until %s has started (%s=)",
				audit_call_text(arena, call), call->caller->name, call->exec->key),
			"make sure that the loop gives up, or order the unit after what it waits for",
			.blind = true});
}

static void report_cycle(struct audit_report *report, const wait_step_vec *cycle)
{
	cleanup(arena_free) struct arena scratch = {};
	struct arena *arena = &scratch;
	const struct job_call *call = cycle->items[0].call;
	struct ending ending = first_timeout(arena, cycle);
	struct finding *earlier, finding = {.kind = KIND_JOB_CYCLE,
	                                    .summary = summarise(arena, cycle, ending),
	                                    .unit = call->request == REQUEST_END_OF_BOOT ? call->caller->name
	                                                                                 : call->target->name,
	                                    .ends = ending.after ? ENDS_TIMEOUT : ENDS_NEVER,
	                                    .fix = advise(arena, call)};

	if (job_call_restarts_caller(call) || ending.after == DURATION_INFINITE)
		finding.ends = ENDS_UNKNOWN;
	else if (ending.after)
		finding.ends_at = report->verdict->origin.now + ending.after;
	add_links(arena, &finding, cycle);
	if (call->only_if_active && call->target != call->caller)
		vec_push(arena, &finding.notes,
		         arena_printf(arena, "the call makes a job only while %s is running",
		                      call->target->name));
	if (call->safe_at_boot)
		vec_push(arena, &finding.notes,
		         "the call cannot hang during boot or shutdown, only on a running system");
	earlier = audit_report_add(report, &finding, cause_of(arena, cycle));
	if (!earlier || merge(arena, earlier, &finding, call->place))
		arena_adopt(&report->verdict->arena, arena);
}

void audit_report_cycle(struct audit_report *report, const wait_step_vec *cycle)
{
	if (cycle->items[0].call->polls)
		note_polling(&report->verdict->arena, cycle->items[0].call);
	else if (!audit_report_is_full(report))
		report_cycle(report, cycle);
}

void audit_report_call_cycles(struct audit_report *report, const struct audit_system *system)
{
	cleanup(arena_free) struct arena scratch = {};
	struct wait_search *search = wait_search_new(&scratch, system);
	struct table in_long_cycle = {};

	vec_foreach(unit, &system->units) {
		vec_foreach(call, &(*unit)->calls) {
			wait_step_vec cycle;

			if (clock_now() >= system->deadline)
				return;
			if (table_get_number(&in_long_cycle, (uintptr_t)call))
				continue;
			cycle = wait_search_cycle(search, call);
			if (!cycle.count)
				continue;
			if (audit_report_is_full(report))
				return;
			audit_report_cycle(report, &cycle);
			/* To find a long cycle again from each of its calls would cost the square of its
			 * length. */
			for (size_t i = 0; cycle.count > LONG_CYCLE && !call->polls && i < cycle.count; i++)
				table_set_number(&scratch, &in_long_cycle, (uintptr_t)cycle.items[i].call,
				                 call);
		}
	}
}
