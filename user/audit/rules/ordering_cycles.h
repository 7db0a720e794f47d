/* A *ring* is a cycle of orderings among the units of one transaction, which is the set of jobs that systemd
 * makes for one request. The unit that was asked for is the transaction's *anchor*. systemd breaks a ring by
 * deleting a job that the anchor does not require, and refuses the whole request if there is none. */
#pragma once

#include "audit/rules/findings.h"

struct ring_step {
	const struct audit_unit *unit;
	const struct dependency *after; /* leads to the next step's unit */
	bool required;                  /* by the anchor, so its job cannot be deleted */
};

struct ring {
	VEC(struct ring_step) steps;
	size_t weakest; /* the step whose ordering is best removed */
	const struct audit_unit *anchor;
	bool at_boot;
};

/* job_dropped.c. Sets `weakest`. */
void ring_choose_weakest(struct ring *ring);
void audit_report_ring(struct audit_report *report, const struct ring *ring);
