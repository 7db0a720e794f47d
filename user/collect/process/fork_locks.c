/* Samples the locks that fork takes, to see whether they stay held while no fork is in progress. That takes
 * about 50 ms if they are held. */
#include "runtime/glibc/fork_locks.h"
#include "base/clock.h"
#include "collect/fact_reader.h"

#define SPACING MSEC

struct sampler {
	struct process *process;
	struct fork_lock_sample sample;
};

/* Returns whether another sample is needed. */
static bool read_once(struct collector *collector, struct process *process, struct fork_lock_sample *sample)
{
	cleanup(process_reader_close) struct process_reader reader = process_reader_open(collector, process);
	struct fork_locks *locks = &process->fork_locks;
	int r = fork_locks_sample(&reader.target, &process->libc, sample);

	locks->fact = process_reader_note_result(&reader, r == -EFAULT ? -ESRCH : r);
	locks->flag = sample->flag;
	if (r < 0 || !sample->held || sample->stdio_owner < 0 ||
	    (locks->stdio_owner && sample->stdio_owner != locks->stdio_owner))
		return false;
	locks->stdio_owner = sample->stdio_owner;
	return ++locks->held_reads < FORK_LOCK_READS;
}

static void sample_fork_locks(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(arena_free) struct arena arena = {};
	VEC(struct sampler) pending = {};

	/* The needs are in order of pid, and can repeat. */
	vec_foreach(need, needs) {
		struct process *process = snapshot_find_process(snapshot, need->pid);

		if (process && (need == needs->items || need[-1].pid != need->pid))
			vec_push(&arena, &pending, (struct sampler){.process = process});
	}
	while (pending.count) {
		size_t kept = 0;

		vec_foreach(sampler, &pending)
			if (read_once(collector, sampler->process, &sampler->sample))
				pending.items[kept++] = *sampler;
		pending.count = kept;
		if (kept)
			clock_sleep(SPACING);
	}
}

const struct fact_reader fork_locks_fact_reader = {.sample = sample_fork_locks};
