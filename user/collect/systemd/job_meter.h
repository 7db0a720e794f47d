/* A *meter* follows the processes of one running job, from one sample to the next, to see whether they get
 * any work done. This counts as work:
 *
 * - writing to a regular file, or creating, renaming or removing one;
 * - a *lasting* process, which is one that is no short command, receiving from a socket, moving data fast or
 * waiting for a disk;
 * - a command that succeeds and does more than look, unless another one fails in each round.
 *
 * Waking, and writing a line to the journal or to a pipe, do not. */
#pragma once

#include "model/snapshot.h"
#include "probe/work/work_counter.h"

struct collector;

struct job_meter {
	int manager_pid;
	int job;
	bool is_wanted; /* analysis has asked about the job in this scan */

	/* After work has been seen, the job is left alone for a pause that doubles. */
	nsec_t pause;
	nsec_t resume_at;

	/* The rest is about the stretch of time since work was last seen. */
	struct stretch {
		struct arena arena;
		int number;   /* of the meter, for the work counter; 0 while that does not count for it */
		nsec_t began; /* 0 before the first sample */
		nsec_t sampled;
		struct table threads; /* by tid, their counters at the last sample */
		struct table written; /* by pid, the same for what a process and its children wrote */
		int64_t wakes;        /* of the thread that woke most */
		int waking_tid;
		int restless_pid;
		VEC(struct command_runs {
			const char *program;
			int64_t successes;
			int64_t failures;
			bool is_script; /* it has the name of one of the job's shells */
		})
		commands;
		bool has_worked;
	} stretch;
};

/* Begins a stretch, or adds to it what the processes have done since the last sample. `counter` may be NULL.
 */
void job_meter_sample(struct collector *collector, struct job_meter *meter, const int_vec *pids,
                      struct work_counter *counter);
void job_meter_add_count(struct job_meter *meter, const struct work_count *count);
/* What the stretch has shown. Its strings are the meter's. */
struct job_progress job_meter_judge(const struct job_meter *meter);
void job_meter_reset(struct job_meter *meter);

/* The meters of a collector (job_progress.c). */
struct job_meters {
	struct arena arena;
	VEC(struct job_meter) list;
	struct work_counter *counter; /* loaded only while a meter needs it */
	bool counter_has_failed;
	int last_number;
	nsec_t stay_until; /* when a single scan stops measuring */
};

/* Drops the meters that were not wanted in this scan, or else all of them. */
void job_meters_prune(struct job_meters *meters, bool all);
