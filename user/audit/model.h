/* What `audit` knows of a system from its files: units, their relations, and the jobs that their commands ask
 * for. Such a request, as by `systemctl restart`, is a *call*. A command *holds* its unit's job if that job
 * cannot finish until the command does. */
#pragma once

#include "model/coverage.h"

/* A template is examined through an instance of this name. */
#define SAMPLE_INSTANCE "INSTANCE"

struct place {
	const char *file; /* NULL for what systemd implies */
	int line;
};

/* A restart is both a stop and a start. A reload is ordered as a start is. */
enum job_side {
	SIDE_START,
	SIDE_STOP,
	JOB_SIDES
};

enum request {
	REQUEST_START,
	REQUEST_STOP,
	REQUEST_RESTART,
	REQUEST_RELOAD,
	REQUEST_RELOAD_OR_RESTART,
	REQUEST_END_OF_BOOT, /* makes no job, but waits until boot has none left */
};

/* Which of its unit's jobs a command holds. */
enum held_job {
	HOLDS_NOTHING,
	HOLDS_START,
	HOLDS_RELOAD,
	HOLDS_STOP
};

struct exec_line {
	const char *key; /* "ExecStartPre" */
	const char *value;
	struct place place;
	enum held_job holds;
	nsec_t timeout; /* 0: none */
	const char *timeout_key;
};

/* One request for a job on one unit. */
struct job_call {
	struct audit_unit *caller;
	const struct exec_line *exec;
	struct place place;
	const char *tool; /* "systemctl", "service" */
	const char *verb;
	const char *argument; /* the unit, as written; may be a pattern, or hold UNKNOWN_TEXT */
	string_vec transient; /* from systemd-run: the settings of a unit that has no file */
	struct audit_unit *target;
	enum request request;
	bool only_if_active;
	bool waits;     /* the call waits for its job, and holds the caller's own job meanwhile */
	int background; /* how many enclosing `&` have no matching `wait` */
	bool unordered; /* --job-mode=ignore-dependencies */
	/* It cannot hang during boot or shutdown, as is so for `service NAME reload`. */
	bool safe_at_boot;
	bool polls;     /* it makes no job: a loop asks for the state that the request would bring about */
	bool alone;     /* pulls no other unit in */
	nsec_t timeout; /* of a `timeout` around it; 0: none; DURATION_INFINITE: its length is unknown */
};

typedef VEC(struct job_call) job_call_vec;

enum relation {
	RELATION_AFTER,
	RELATION_BEFORE,
	RELATION_PULLS, /* starting this unit starts the other too */
	RELATION_PULLED_BY,
	RELATION_STOPS, /* stopping or restarting this unit does the same to the other */
	RELATION_STOPPED_BY,
	RELATION_RELOADS,
	RELATION_RELOADED_BY,
	RELATION_REVIVES, /* a timer, socket or path activates the other, or Upholds= does */
	RELATION_REVIVED_BY,
	RELATION_CONFLICTS,
	RELATION_CONFLICTED_BY,
	RELATIONS
};

static inline enum relation relation_reverse(enum relation relation)
{
	return relation ^ 1;
}

enum dependency_source {
	SOURCE_WRITTEN, /* by the line at its place */
	SOURCE_IMPLIED, /* by another setting */
	SOURCE_DEFAULT, /* DefaultDependencies=no in its owner would remove it */
	SOURCE_GUESSED, /* it rests on the defaults of a unit whose file is not in the tree */
};

struct dependency {
	struct audit_unit *unit;
	const char *why; /* "After=a.service" */
	struct place place;
	const struct audit_unit *owner; /* the unit whose settings make it */
	enum dependency_source source;
	bool required;    /* a pull whose job systemd cannot delete without the puller's */
	bool only_checks; /* Requisite=: the other unit gets a job, but pulls nothing in */
};

typedef VEC(struct dependency) dependency_vec;

struct audit_unit {
	const char *name;
	size_t index;
	const char *file; /* or NULL */
	bool loadable;    /* found, and not masked */
	bool standard;    /* a stand-in for one of systemd's own targets, which the tree lacks */
	bool sample;      /* a made-up instance that stands for its template */
	bool default_dependencies;
	bool stays_active; /* it stays active once started */
	bool boots;        /* default.target pulls it in */
	dependency_vec related[RELATIONS];

	VEC(struct exec_line) commands;
	bool notifies; /* ExecStart= holds the start job only until it says that it is ready */
	bool has_reload;
	bool conditional; /* it starts only if some file exists */
	const char *directory;
	string_vec environment; /* without DefaultEnvironment= */
	string_vec environment_files;
	job_call_vec calls;
	gap_vec gaps;

	nsec_t job_timeout;
	nsec_t running_timeout;
	bool old_limit_spelling; /* StartLimitInterval= under [Service] */
	bool restarts_itself;
	bool handles_failure; /* FailureAction= or StartLimitAction= is set, as to reboot */
	nsec_t restart_delay;
	nsec_t limit_interval;
	int limit_burst;
	struct place limit_place;
	nsec_t period; /* of a timer; 0 if unknown */
};

typedef VEC(struct audit_unit *) audit_unit_vec;

struct audit_system {
	audit_unit_vec units;
	bool partial;                            /* these files are only a part of the host's units */
	const struct audit_unit *default_target; /* or NULL */
	nsec_t deadline;
};

static inline bool job_call_blocks(const struct job_call *call)
{
	return call->waits && !call->background;
}

static inline enum job_side job_call_held_side(const struct job_call *call)
{
	return call->exec->holds == HOLDS_STOP ? SIDE_STOP : SIDE_START;
}

/* The request as it applies to the call's target: reload-or-restart becomes one or the other. */
static inline enum request job_call_request(const struct job_call *call)
{
	if (call->request != REQUEST_RELOAD_OR_RESTART)
		return call->request;
	return call->target->has_reload ? REQUEST_RELOAD : REQUEST_RESTART;
}

static inline bool request_has_side(enum request request, enum job_side side)
{
	if (side == SIDE_STOP)
		return request == REQUEST_STOP || request == REQUEST_RESTART;
	return request != REQUEST_STOP && request != REQUEST_END_OF_BOOT;
}

/* Whether the unit is up after boot, so that systemd drops a start job for it as redundant. */
static inline bool audit_unit_is_settled(const struct audit_unit *unit)
{
	return unit->boots && unit->stays_active;
}

/* How often a timer starts the unit; 0 if none does, or if the period is not known. */
static inline nsec_t audit_unit_period(const struct audit_unit *unit)
{
	nsec_t period = 0;

	vec_foreach(trigger, &unit->related[RELATION_REVIVED_BY])
		if (trigger->unit->period && (!period || trigger->unit->period < period))
			period = trigger->unit->period;
	return period;
}
