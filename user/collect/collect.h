/* Reads the facts that analysis needs into the snapshot. */
#pragma once

#include "collect/process/process_reader.h"
#include "model/need.h"
#include "model/snapshot.h"
#include "systemd/bus.h"

struct connection {
	int manager_pid;
	sd_bus *bus;
	int error;
};

struct collector {
	struct libc_catalogue libcs;
	struct reference_counter counter;
	struct process_reader
		reader;     /* the last one, since each round of needs would read its mappings again */
	nsec_t reader_look; /* it is good for that look only */
	struct arena arena;
	VEC(struct connection) connections; /* for one scan */
	int system_manager_failures;        /* scans in a row */
	bool scans_once;                    /* so no later scan will see a service restart */
};

/* Stops at the deadline. Reorders the needs. */
void collect(struct collector *collector, struct snapshot *snapshot, need_vec *needs, nsec_t deadline);
/* The second look at the jobs that were read in this scan. */
void collect_confirm_jobs(struct collector *collector, struct snapshot *snapshot);
/* Ends a scan: nothing stays open that would cost a manager time, or keep a mount busy. */
void collect_rest(struct collector *collector);

/* For collect() alone. */
void collect_from_manager(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                          nsec_t deadline);
