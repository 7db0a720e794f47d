/* The *tally* counts what a run has seen so far, for its summary and its exit status. */
#pragma once

#include "output/state/ledger.h"

struct tally {
	const char *command;
	int64_t scans;
	int64_t findings[CERTAINTIES]; /* each once, at the highest certainty that it reached */
	int64_t accepted;
	int64_t resolved;
	int64_t events_lost;
	bool complete; /* there was a scan, and none had a blind gap */
	int processes; /* in the last scan, like the next five */
	int threads;
	int jobs;
	int units;
	int unjudged;
	bool is_of_core;
	bool asked;
	int status;
	int command_status; /* below 0 without a command */
};

void tally_scan(struct tally *tally, const struct verdict *verdict);
/* May be called for the same entry in every scan. */
void tally_finding(struct tally *tally, struct ledger_entry *entry, enum certainty fail_on);
int64_t tally_total(const struct tally *tally);
