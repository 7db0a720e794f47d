/* A *subject* is a thread that is being observed. It is looked at in /proc many times, and sampled whenever
 * it is on a CPU. */
#pragma once

#include "collect/observe/thread_counters.h"
#include "probe/calls/cpu_sampler.h"

/* What the subjects of one observation share. */
struct observation {
	struct collector *collector;
	struct arena arena;
	bool is_traced;
	int samplers; /* how many subjects have been given one */

	/* What guessed_lock.c has read so far. */
	bool has_read_locks;
	struct table write_locks; /* by inode */
	const struct process *searched;
	const struct descriptor *locked_file; /* of that process, or NULL */
};

struct subject {
	struct process *process;
	const struct thread *thread;
	struct activity activity; /* its pointers lead into the process's `image_arena` */
	int error;                /* of the look that failed, which ends its observation */
	nsec_t looked;            /* when the scan saw its thread, which can be seconds before `began` */
	nsec_t began;
	struct thread_counters before;
	struct task_record resting; /* its registers in `activity.rest` */

	bool sought_sampler;
	struct cpu_sampler *sampler; /* NULL if it has none, or no longer */
	capture_vec captures;

	struct table known_children; /* by pid */
	struct table first_runs;     /* when each program was first seen in a new child */
};

typedef VEC(struct subject) subject_vec;

void subject_begin(struct observation *observation, struct subject *subject);
void subject_look(struct observation *observation, struct subject *subject);
void subject_end(struct observation *observation, struct subject *subject);
/* Whether observing it for `left` more would tell nothing new. */
bool subject_is_settled(const struct subject *subject, nsec_t left);
