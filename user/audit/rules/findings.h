/* Builds the findings of `audit` from what it has read. Each is a *risk*: a hang that can
 * happen, but has not yet. */
#pragma once

#include "audit/rules/job_waits.h"
#include "base/table.h"
#include "model/verdict.h"

/* A process in which two threads can still both initialise ptmalloc. */
struct malloc_exposure {
	struct chain_node process;
	const char *libc_version;
	const char *allocator; /* the file that defines malloc */
	const char *importer;  /* the file that imports `function` */
	const char *function;
};

/* Keeps one finding for each cause. */
struct audit_report {
	struct verdict *verdict;
	struct table positions; /* fingerprint -> size_t */
	struct table rings;     /* the ordering cycles reported, by their units' general names */
	size_t links;
};

/* Adds the finding and returns NULL, unless there is one with this cause already: then it adds nothing and
 * returns that one. Defined in audit/rules/report.c. */
struct finding *audit_report_add(struct audit_report *report, struct finding *finding, const char *cause);
/* Whether the findings are so large that no more can be taken. If so, adds a gap. */
bool audit_report_is_full(struct audit_report *report);
struct chain_node audit_unit_node(const struct audit_unit *unit, enum node_type type);
/* Adds the links for a call: the unit's command and, if the call is in another file, the line of the
 * script that makes it. */
void audit_add_call_links(struct arena *arena, struct finding *finding, const struct job_call *call,
                          struct chain_node from, struct chain_node to, const char *outcome);
/* "systemctl restart b.service" */
const char *audit_call_text(struct arena *arena, const struct job_call *call);
/* The unit's name, or its template's for an instance, so that a fault in one file is one finding. */
const char *audit_general_name(struct arena *arena, const struct audit_unit *unit);

void audit_report_cycle(struct audit_report *report, const wait_step_vec *cycle);
void audit_report_call_cycles(struct audit_report *report, const struct audit_system *system);
void audit_report_boot_waits(struct audit_report *report, const struct audit_system *system);
void audit_report_ordering_cycles(struct audit_report *report, const struct audit_system *system);
void audit_report_healers(struct audit_report *report, const struct audit_system *system);
void audit_report_malloc(struct audit_report *report, const struct malloc_exposure *exposure);
