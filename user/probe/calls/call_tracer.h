/* Loads bpf/calls.bpf.c for a moment, and hands over what it has counted. */
#pragma once

#include <linux/types.h>

#include "base/arena.h"
#include "call_record.h"

struct counted_call {
	struct tally_key key;
	struct tally tally;
};

typedef VEC(struct counted_call) counted_call_vec;

struct call_tracer;

/* Starts to count the calls of these processes. */
int call_tracer_open(const int_vec *pids, struct call_tracer **ret);
/* Stops counting, and gives the tallies. `ret_lost` is whether some calls found the map full. */
int call_tracer_finish(struct call_tracer *tracer, struct arena *arena, counted_call_vec *ret,
                       bool *ret_lost);
void call_tracer_close(struct call_tracer *tracer);
DEFINE_CLEANUP(struct call_tracer *, call_tracer_close)
