/* Reads the facts that analysis needs into the snapshot. A *round* is one call of collect(). */
#pragma once

#include "collect/process/process_reader.h"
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
	struct table descriptions;      /* their numbers, by the kernel's address, which is never saved */
};

/* Set `backend`, and leave the rest zero. */
struct collector {
	const struct target_backend *backend;
	struct libc_catalogue libcs;
	struct reference_counter counter;
	struct process_reader reader; /* the last one, since each round would read its mappings again */
	nsec_t reader_look;           /* it is good for that look only */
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
