/* Samples the registers and the stack of a thread while it is on a CPU, with a perf clock event. That needs
 * no BPF, and for one's own processes usually no privilege. The thread is not stopped. */
#pragma once

#include "base/arena.h"
#include "model/registers.h"

typedef VEC(struct stack_capture) capture_vec;

struct cpu_sampler;

/* The period is of the thread's own CPU time. A round number could keep step with a program's timers. */
int cpu_sampler_open(int tid, nsec_t period, struct cpu_sampler **ret);
/* Appends the samples that were taken since the last call. Only a few are buffered, and later ones are lost.
 * Returns how many of them found the thread in the kernel. */
int cpu_sampler_drain(struct cpu_sampler *sampler, struct arena *arena, capture_vec *captures);
void cpu_sampler_close(struct cpu_sampler *sampler);
