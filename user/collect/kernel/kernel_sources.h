/* What the readers of kernel waits keep from one scan to the next. BPF is loaded only once a thread is found
 * that needs it. Start with it zeroed. */
#pragma once

#include "base/table.h"
#include "probe/kernel/kernel_layout.h"

struct kernel_sources {
	struct kernel_probe *probe;
	int probe_error;
	struct kernel_layout layout;

	struct arena meters_arena;
	struct table meters_by_key; /* see progress.c */
	VEC(struct meter *) meters;
};

/* NULL if it cannot be loaded. */
struct kernel_probe *kernel_sources_probe(struct kernel_sources *sources);
/* Forgets the counters that recent scans have not read. */
void kernel_sources_end_scan(struct kernel_sources *sources);
void kernel_sources_free(struct kernel_sources *sources);
