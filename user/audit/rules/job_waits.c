#include "audit/rules/job_waits.h"

#include "audit/rules/possible_waits.h"
#include "base/text.h"

/* A transaction can hold every unit, while most cycles are short. So a search first follows this many
 * dependencies, and starts again with more only if that finds nothing. */
enum {
	FIRST_ALLOWANCE = 512,
	ALLOWANCE_GROWTH = 8,
};

struct unit_marks {
	size_t search; /* the other members are stale unless this is the current search's number */
	enum job_origin job[JOB_SIDES];
	unsigned spread; /* a bit for each request that has been passed on from here */
	bool climbed;
	bool reached[JOB_SIDES];
};

struct pending_request {
	const struct audit_unit *unit;
	enum request request;
	bool only_checks; /* its job waits its turn as a start does, but is passed on to no other unit */
};

struct reached_job {
	struct wait_step step;
	size_t previous;
};

struct wait_search {
	struct arena *arena;
	const struct audit_system *system;
	struct possible_waits possible;
	struct unit_marks *marks;
	struct wait_step *path;
	size_t allowance; /* how many more dependencies this search may follow */
	size_t number;
	const struct job_call *call;
	bool at_boot;
	bool at_shutdown;
	VEC(struct pending_request) pending;
	VEC(const struct audit_unit *) pullers;
	/* The units with a stop job, apart from those that shutdown stops. */
	VEC(const struct audit_unit *) stopping;
	VEC(struct reached_job) queue;
};

static struct unit_marks *marks_of(struct wait_search *search, const struct audit_unit *unit)
{
	struct unit_marks *marks = &search->marks[unit->index];

	if (marks->search != search->number)
		*marks = (struct unit_marks){.search = search->number};
	return marks;
}

bool job_call_restarts_caller(const struct job_call *call)
{
	return call->target == call->caller && job_call_request(call) == REQUEST_RESTART &&
	       !text_after(call->exec->key, "ExecStop");
}

struct wait_search *wait_search_new(struct arena *arena, const struct audit_system *system)
{
	size_t count = system->units.count;
	struct wait_search search = {arena, system, possible_waits_find(arena, &system->units),
	                             .marks = arena_array(arena, struct unit_marks, count),
	                             .path = arena_array(arena, struct wait_step, JOB_SIDES * count)};

	return arena_copy(arena, &search, sizeof(search));
}

/* Counts one dependency against the allowance. Returns false once that has reached 0. */
static bool may_follow(struct wait_search *search)
{
	return search->allowance && --search->allowance;
}

static void pass_on(struct wait_search *search, const struct audit_unit *unit, enum relation relation,
                    enum request request)
{
	const dependency_vec *others =
		relation == RELATION_PULLS ? &search->possible.pulls[unit->index] : &unit->related[relation];

	vec_foreach(dependency, others) {
		if (!may_follow(search))
			return;
		vec_push(search->arena, &search->pending,
		         (struct pending_request){dependency->unit, request,
		                                  relation == RELATION_PULLS && dependency->only_checks});
	}
}

static void give_job(struct wait_search *search, struct pending_request job, enum job_origin origin)
{
	struct unit_marks *marks = marks_of(search, job.unit);

	if (request_has_side(job.request, SIDE_START) && !marks->job[SIDE_START])
		marks->job[SIDE_START] = origin;
	if (request_has_side(job.request, SIDE_STOP) && !marks->job[SIDE_STOP]) {
		marks->job[SIDE_STOP] = origin;
		vec_push(search->arena, &search->stopping, job.unit);
	}
}

/* Adds a job, and all the jobs that systemd would put in the same transaction. */
static void spread(struct wait_search *search, struct pending_request first, enum job_origin origin)
{
	vec_push(search->arena, &search->pending, first);
	/* Nearest first, so that a small allowance covers the units around the call. */
	for (size_t i = 0; i < search->pending.count; i++) {
		struct pending_request job = search->pending.items[i];
		struct unit_marks *marks = marks_of(search, job.unit);
		/* A service that a call needs may well be down, even if boot started it. */
		bool may_be_down = origin == ORIGIN_CALL && text_ends(job.unit->name, ".service");

		if (!job.unit->loadable || marks->spread & 1U << job.request)
			continue;
		if (job.request != REQUEST_START || !audit_unit_is_settled(job.unit) || may_be_down)
			give_job(search, job, origin);
		if (job.only_checks)
			continue;
		marks->spread |= 1U << job.request;
		if (job.request == REQUEST_START || job.request == REQUEST_RESTART)
			pass_on(search, job.unit, RELATION_PULLS, REQUEST_START);
		if (job.request != REQUEST_START)
			pass_on(search, job.unit,
			        job.request == REQUEST_RELOAD ? RELATION_RELOADS : RELATION_STOPS,
			        job.request);
	}
	search->pending.count = 0;
}

static void add_transaction(struct wait_search *search, const struct job_call *call)
{
	struct pending_request anchor = {call->target, .request = job_call_request(call)};

	give_job(search, anchor, ORIGIN_CALL);
	if (call->alone)
		return;
	if (anchor.request == REQUEST_START || anchor.request == REQUEST_RESTART) {
		pass_on(search, call->target, RELATION_CONFLICTS, REQUEST_STOP);
		pass_on(search, call->target, RELATION_CONFLICTED_BY, REQUEST_STOP);
	}
	spread(search, anchor, ORIGIN_CALL);
}

/* Any unit that pulls the caller in may be the reason that it is starting. That unit then has a job too, and
 * so does all that it pulls in. */
static void add_starters(struct wait_search *search, const struct audit_unit *caller)
{
	search->pullers.count = 0;
	vec_push(search->arena, &search->pullers, caller);
	for (size_t i = 0; i < search->pullers.count; i++) {
		struct pending_request job = {search->pullers.items[i], .request = REQUEST_START};
		struct unit_marks *marks = marks_of(search, job.unit);

		if (marks->climbed)
			continue;
		marks->climbed = true;
		if (audit_unit_is_settled(job.unit)) {
			/* A caller without default dependencies is part of early boot, whose targets nobody
			 * starts a second time. */
			if (caller->default_dependencies && !search->call->safe_at_boot)
				give_job(search, job, ORIGIN_TOGETHER);
			continue;
		}
		spread(search, job, ORIGIN_TOGETHER);
		vec_foreach(puller, &job.unit->related[RELATION_PULLED_BY]) {
			if (!may_follow(search))
				break;
			if (!puller->only_checks)
				vec_push(search->arena, &search->pullers, puller->unit);
		}
	}
}

static void add_circumstances(struct wait_search *search, const struct job_call *call)
{
	bool starting = call->exec->holds == HOLDS_START, stopping = call->exec->holds == HOLDS_STOP;

	/* At boot a unit that waits its turn is not yet active, so a try-restart gives it no job. At shutdown
	 * systemd refuses all but stop jobs. */
	search->at_boot = starting && call->caller->boots && !call->only_if_active && !call->safe_at_boot;
	search->at_shutdown = stopping && call->request == REQUEST_STOP && !call->safe_at_boot;
	if (starting)
		add_starters(search, call->caller);
	if (stopping)
		spread(search, (struct pending_request){call->caller, .request = REQUEST_STOP},
		       ORIGIN_TOGETHER);
}

static enum job_origin job_of(struct wait_search *search, const struct audit_unit *unit, enum job_side side)
{
	if (unit == search->call->caller)
		return side == job_call_held_side(search->call) ? ORIGIN_CALL : ORIGIN_NONE;
	if (marks_of(search, unit)->job[side] == ORIGIN_CALL)
		return ORIGIN_CALL;
	if (side == SIDE_START && search->at_boot && unit->boots)
		return ORIGIN_BOOT;
	if (side == SIDE_STOP && search->at_shutdown && audit_unit_is_settled(unit) &&
	    unit->default_dependencies)
		return ORIGIN_SHUTDOWN;
	if (side == SIDE_START && !unit->stays_active && audit_unit_period(unit))
		return ORIGIN_TIMER;
	return marks_of(search, unit)->job[side];
}

static void reach(struct wait_search *search, struct wait_step step, enum job_side side, size_t previous)
{
	struct unit_marks *marks = marks_of(search, step.to);

	step.to_side = side;
	step.origin = job_of(search, step.to, side);
	if (!step.origin || marks->reached[side])
		return;
	marks->reached[side] = true;
	vec_push(search->arena, &search->queue, (struct reached_job){step, previous});
}

/* Whether the call waits for a job that another job could hold up. */
static bool makes_waiting_job(const struct wait_search *search, const struct job_call *call)
{
	const struct audit_unit *target = call->target;
	enum request request;

	if (!job_call_blocks(call) || !target || !target->loadable || call->request == REQUEST_END_OF_BOOT)
		return false;
	request = job_call_request(call);
	if (request == REQUEST_RELOAD && !target->has_reload && !search->system->partial &&
	    !target->related[RELATION_RELOADS].count)
		return false;
	if (target != call->caller)
		return !call->unordered;
	if (text_after(call->exec->key, "ExecStop"))
		return !call->only_if_active && request != REQUEST_RELOAD;
	return request != REQUEST_STOP &&
	       !(request == REQUEST_RELOAD && call->only_if_active && call->exec->holds == HOLDS_START);
}

static void follow_call(struct wait_search *search, const struct job_call *call, size_t previous)
{
	struct wait_step step = {call->caller, call->target, job_call_held_side(call), .call = call};

	for (enum job_side side = 0; side < JOB_SIDES; side++)
		if (request_has_side(job_call_request(call), side))
			reach(search, step, side, previous);
}

/* Reaches the stop jobs of the units that are ordered after this one. Nearly every unit comes after
 * basic.target and few are stopping, so it goes through whichever list is shorter. */
static void reach_later_stops(struct wait_search *search, struct wait_step step, size_t position)
{
	if (search->at_shutdown || step.from->related[RELATION_BEFORE].count <= search->stopping.count) {
		vec_foreach(dependency, &step.from->related[RELATION_BEFORE]) {
			if (!may_follow(search))
				return;
			step.to = dependency->unit;
			step.ordering = dependency;
			reach(search, step, SIDE_STOP, position);
		}
		return;
	}
	vec_foreach(unit, &search->stopping) {
		step.to = *unit;
		vec_foreach(dependency, &step.to->related[RELATION_AFTER]) {
			if (!may_follow(search))
				return;
			step.ordering = dependency;
			if (dependency->unit == step.from)
				reach(search, step, SIDE_STOP, position);
		}
	}
}

/* Follows all that one job waits for. If two ordered units both have jobs, the later unit's job runs first if
 * it is a stop, and last otherwise. */
static void follow_job(struct wait_search *search, size_t position)
{
	struct wait_step arrival = search->queue.items[position].step;
	struct wait_step step = {arrival.to, .from_side = arrival.to_side};
	bool reloading = arrival.call && job_call_request(arrival.call) == REQUEST_RELOAD;
	enum held_job running = step.from_side == SIDE_STOP ? HOLDS_STOP
	                        : reloading                 ? HOLDS_RELOAD
	                                                    : HOLDS_START;

	if (step.from_side == SIDE_START) {
		/* A target may come after thousands of units, so the caller is looked up among them. */
		step.ordering = possible_waits_look_up(&search->possible, step.from, search->call->caller);
		if (step.ordering) {
			step.to = search->call->caller;
			reach(search, step, job_call_held_side(search->call), position);
		}
		vec_foreach(dependency, &search->possible.earlier[step.from->index]) {
			if (!may_follow(search))
				break;
			step.to = dependency->unit;
			step.ordering = dependency;
			reach(search, step, SIDE_START, position);
			reach(search, step, SIDE_STOP, position);
		}
	}
	reach_later_stops(search, step, position);
	vec_foreach(call, &step.from->calls) {
		if (!may_follow(search))
			return;
		if (call->exec->holds == running && call->target != call->caller && !call->polls &&
		    makes_waiting_job(search, call)) {
			add_transaction(search, call);
			follow_call(search, call, position);
		}
	}
}

static wait_step_vec path_to(struct wait_search *search, size_t last)
{
	wait_step_vec path = {.items = search->path};

	for (size_t at = last; at != SIZE_MAX; at = search->queue.items[at].previous)
		path.count++;
	for (size_t at = last, i = path.count; at != SIZE_MAX; at = search->queue.items[at].previous)
		path.items[--i] = search->queue.items[at].step;
	return path;
}

/* Whether the call's transaction stops or restarts the caller. The call is then killed, and cannot hang. */
static bool stops_caller(struct wait_search *search, const struct job_call *call)
{
	enum request request = job_call_request(call);
	bool stops = false;

	search->number++;
	search->allowance = SIZE_MAX;
	if (request_has_side(request, SIDE_STOP))
		vec_push(search->arena, &search->pending,
		         (struct pending_request){call->target, .request = REQUEST_STOP});
	if (request == REQUEST_START || request == REQUEST_RESTART) {
		pass_on(search, call->target, RELATION_CONFLICTS, REQUEST_STOP);
		pass_on(search, call->target, RELATION_CONFLICTED_BY, REQUEST_STOP);
	}
	for (size_t i = 0; i < search->pending.count && !stops; i++) {
		const struct audit_unit *unit = search->pending.items[i].unit;

		stops = unit == call->caller;
		if (!unit->loadable || marks_of(search, unit)->spread ||
		    search->possible.stop_components[unit->index] <
		            search->possible.stop_components[call->caller->index])
			continue;
		marks_of(search, unit)->spread = 1U << REQUEST_STOP;
		pass_on(search, unit, RELATION_STOPS, REQUEST_STOP);
	}
	search->pending.count = 0;
	return stops;
}

/* Each of the three stages may follow `allowance` dependencies. Returns whether that was enough to tell. */
static bool search_within(struct wait_search *search, size_t allowance, wait_step_vec *ret)
{
	const struct job_call *call = search->call;
	bool complete;

	search->number++;
	search->queue.count = search->stopping.count = 0;
	search->allowance = allowance;
	add_transaction(search, call);
	complete = search->allowance;
	search->allowance = allowance;
	add_circumstances(search, call);
	complete &= search->allowance > 0;
	search->allowance = allowance;
	follow_call(search, call, SIZE_MAX);
	for (size_t i = 0; i < search->queue.count; i++) {
		if (search->queue.items[i].step.to == call->caller) {
			*ret = path_to(search, i);
			return true;
		}
		follow_job(search, i);
	}
	return complete && search->allowance;
}

wait_step_vec wait_search_cycle(struct wait_search *search, const struct job_call *call)
{
	wait_step_vec path = {};

	if (!makes_waiting_job(search, call))
		return path;
	if (call->target == call->caller) {
		vec_push(search->arena, &path,
		         (struct wait_step){call->caller, call->caller, job_call_held_side(call),
		                            job_call_held_side(call), .call = call});
		return path;
	}
	if (!possible_waits_have_cycle(&search->possible, call) ||
	    (job_call_held_side(call) == SIDE_START && !call->alone && stops_caller(search, call)))
		return path;
	search->call = call;
	for (size_t allowance = FIRST_ALLOWANCE; !search_within(search, allowance, &path);)
		allowance *= ALLOWANCE_GROWTH;
	return path;
}
