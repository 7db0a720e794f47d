/* Finds the library in PID 1 that the uprobes attach to, and the probe sites in it. */
#pragma once

#include "base/arena.h"
#include "systemd_record.h"

/* The functions to probe. Each has a BPF program of the same name. */
#define SYSTEMD_JOB_SITES                                                                \
	"manager_loop", "manager_serialize", "job_finish_and_invalidate", "unit_notify", \
		"bus_job_track_sender", "job_start_timer"
#define SYSTEMD_REPLY_SITE "sd_bus_reply_method_return"

struct systemd_site {
	const char *function;
	uint64_t offset; /* in the file */
};

struct systemd_library {
	uint64_t device;
	uint64_t inode;
	const char *path;    /* under /proc/1/map_files, which reaches it after an upgrade has deleted it */
	const char *why_not; /* why jobs cannot be probed; NULL if they can */
	const char *remedy;
	struct systemd_layout layout;
	/* If `why_not` is set, this holds at most SYSTEMD_REPLY_SITE, which shows who asked for a job. */
	VEC(struct systemd_site) sites;
};

/* Only reads: it attaches nothing and does not wait for PID 1 to answer. */
struct systemd_library systemd_library_examine(struct arena *arena);
