/* Reads the facts that analysis needs into the snapshot. A *round* is one call of collect(). */
#pragma once

#include "collect/kernel/kernel_sources.h"
#include "collect/process/process_reader.h"
#include "collect/socket/networks.h"
#include "collect/systemd/job_meter.h"
#include "model/need.h"
#include "model/snapshot.h"
#include "runtime/glibc/libc_catalogue.h"
#include "systemd/bus.h"

struct connection {
	int manager_pid;
	sd_bus *bus;
	int error;
};

struct reference_counter {
	struct task_iterator *iterator; /* NULL without BPF */
	struct arena arena;             /* for one scan */
	struct table descriptions;      /* id of each open file by kernel address, which is never saved */
};

/* Set `backend`, and leave the rest zero. */
struct collector {
	const struct target_backend *backend;
	uint64_t unreadable; /* the kinds of fact that the back end cannot give, by NEED_BIT() */
	struct libc_catalogue libcs;
	struct reference_counter counter;
	struct kernel_sources kernel;
	struct process_reader reader;    /* kept open between rounds, to avoid reading the mappings again */
	nsec_t reader_look;              /* the time of the look that `reader` is valid for */
	nsec_t look_began;               /* of the latest look, on CLOCK_BOOTTIME; 0 if unknown */
	const struct snapshot *snapshot; /* of the current round */
	nsec_t deadline;                 /* of the current round */
	nsec_t observed;                 /* how long threads have been observed so far */
	nsec_t job_observation;          /* how long those of a job may be, when nobody has asked why */
	struct job_meters job_meters;
	struct networks networks; /* for one scan */
	struct arena arena;
	VEC(struct connection) connections; /* for one scan */
	int system_manager_failures;        /* consecutive scans in which a call to it failed */
	int goroutines;                     /* how many have been given an id */
	bool scans_once;                    /* there is no later scan to see a service restart */
};

/* Stops at the deadline. Reorders the needs. If some are to be read first, the others are left for later. */
void collect(struct collector *collector, struct snapshot *snapshot, need_vec *needs, nsec_t deadline);
/* This scan's connection to the manager, or NULL if that has failed. */
sd_bus *collect_manager_bus(struct collector *collector, const struct manager *manager);
/* Lists again the jobs that were read in this scan, and marks those that have changed. */
void collect_confirm_jobs(struct collector *collector, struct snapshot *snapshot);
/* Forgets what was observed of a job's processes, at intervals that grow with their age. */
void collect_expire_activities(struct snapshot *snapshot);
/* Ends a scan. Closes the bus connections, which cost systemd time, and the open files, which
 * keep mounts busy. */
void collect_end_scan(struct collector *collector);
