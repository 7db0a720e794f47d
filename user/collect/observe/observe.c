/* Observes threads that run or keep waking. */
#include "collect/fact_reader.h"

static void observe(unused struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	vec_foreach(need, needs)
		snapshot_find_process(snapshot, need->pid)->activities.fact.state = FACT_GONE;
}

const struct fact_reader activities_fact_reader = {.sample = observe};
