/* Searches for job cycles: whether the job that a call waits for would wait, in turn, for the job of the unit
 * that made the call. systemd orders only jobs, so a unit in between counts only if something gives it
 * a job at that time. */
#pragma once

#include "audit/model.h"

/* Why a unit has a job. */
enum job_origin {
	ORIGIN_NONE,
	ORIGIN_CALL,     /* the call's own transaction */
	ORIGIN_TOGETHER, /* the transaction that started or stopped the caller */
	ORIGIN_TIMER,
	ORIGIN_BOOT,
	ORIGIN_SHUTDOWN,
};

/* One job waits for another, through an ordering or through a call of its own. */
struct wait_step {
	const struct audit_unit *from;
	const struct audit_unit *to;
	enum job_side from_side;
	enum job_side to_side;
	enum job_origin origin; /* of the job that is waited for */
	const struct dependency *ordering;
	const struct job_call *call;
};

typedef VEC(struct wait_step) wait_step_vec;

struct wait_search;

struct wait_search *wait_search_new(struct arena *arena, const struct audit_system *system);
/* Returns the shortest cycle, starting with the call itself, or an empty list. The result is valid
 * until the next search. */
wait_step_vec wait_search_cycle(struct wait_search *search, const struct job_call *call);

/* Whether the call restarts its own unit while that is starting or reloading. systemd then kills the call
 * instead of blocking it. */
bool job_call_restarts_caller(const struct job_call *call);
