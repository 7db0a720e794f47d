/* Loads bpf/work.bpf.c, which counts what chosen processes and their new descendants get done. */
#pragma once

#include "base/arena.h"
#include "work_record.h"

struct work_counter;

struct work_count {
	struct work_key key;
	uint64_t count;
};

typedef VEC(struct work_count) work_count_vec;

int work_counter_open(struct work_counter **ret);
/* Takes NULL too. */
void work_counter_close(struct work_counter *counter);
int work_counter_add(struct work_counter *counter, int pid, struct metered_process process);
/* Takes the counts since the last call. Fails with -ENOSPC if some were lost. */
int work_counter_drain(struct work_counter *counter, struct arena *arena, work_count_vec *ret);
