/* One scan: look at every thread, then analyse and collect in turn until nothing more is needed. */
#pragma once

#include "analyze/analyze.h"
#include "collect/collect.h"
#include "engine/scan/scope.h"
#include "target/tasks.h"

struct scanner {
	const struct settings *settings;
	struct scope scope;
	struct snapshot snapshot;
	struct collector collector;
	struct task_list tasks;
	struct task_iterator *iterator; /* NULL without BPF */
	int bpf_error;
	int look_error;
	const struct gap *no_procfs; /* if set, nothing is examined, and this says why */
	nsec_t deadline;
	bool lost_a_finding; /* to the second look */
};

/* Takes a first look, with a scanner that began as zeros. Says why on failure, as for a pid that does not
 * exist. */
int scanner_open(struct scanner *scanner, const struct settings *settings, nsec_t settle);
void scanner_close(struct scanner *scanner);

/* Starts a scan, except the first: scanner_open() does. */
void scanner_begin(struct scanner *scanner, nsec_t deadline);
/* Gives a scan that has run out of time some more. */
void scanner_extend(struct scanner *scanner, nsec_t deadline);
/* Collects what analysis needs, and confirms any finding with a second look. */
struct conclusion scanner_conclude(struct scanner *scanner);
/* The same without reading anything, for a history that has grown since. */
struct conclusion scanner_reconsider(const struct scanner *scanner, struct conclusion *old);
void scanner_add_gap(struct scanner *scanner, struct gap gap);
