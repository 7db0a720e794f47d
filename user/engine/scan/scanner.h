/* Runs *scans*. A scan takes a *look* (one pass over every thread), and then analyses and collects in turn
 * until analysis needs no more facts. */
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
	bool lost_a_finding; /* a finding disappeared at the second look */
};

/* Takes the first look. The scanner must start zeroed. Logs why on failure, as for a pid
 * that does not exist. */
int scanner_open(struct scanner *scanner, const struct settings *settings, nsec_t settle);
void scanner_close(struct scanner *scanner);

/* Makes analysis answer for every thread in scope from now on, and lets it observe threads to do so. */
void scanner_ask_why(struct scanner *scanner);
/* Starts each scan but the first, which scanner_open() starts. */
void scanner_begin(struct scanner *scanner, nsec_t deadline);
/* Gives a scan a later deadline, and drops the gaps that running out of time has left. */
void scanner_extend(struct scanner *scanner, nsec_t deadline);
/* Collects what analysis needs, and confirms any finding with a second look. */
struct conclusion scanner_conclude(struct scanner *scanner);
/* Frees `old` and analyses again without reading anything, as when the history has grown since. */
struct conclusion scanner_reconsider(const struct scanner *scanner, struct conclusion *old);
void scanner_add_gap(struct scanner *scanner, struct gap gap);
