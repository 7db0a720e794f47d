/* One thing to tell, before it takes the form of JSON, text or a journal entry. */
#pragma once

#include "model/verdict.h"

enum record_type {
	RECORD_READY,
	RECORD_EVENT,
	RECORD_FINDING,
	RECORD_RESOLVED,
	RECORD_COVERAGE,
	RECORD_SUMMARY,
	RECORD_TYPES
};

/* A whole run, for its summary. */
struct tally {
	const char *command;
	int64_t scans;
	int64_t findings[CERTAINTIES]; /* each once, at the highest certainty that it reached */
	int64_t accepted;
	int64_t resolved;
	int64_t events_lost;
	bool complete;
	int processes; /* in the last scan, like the next three */
	int threads;
	int jobs;
	int units;
	int status;
	int command_status; /* below 0 without a command */
};

/* Only the fields of its type are set. */
struct record {
	enum record_type type;
	const struct origin *origin;
	const string_vec *probes;
	const struct event *event;
	const struct finding *finding;
	enum resolution resolution;
	const struct gap *gap;
	const struct tally *tally;
};
