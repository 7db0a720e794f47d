/* Decides which libc files get uprobes, and for how long. A *placement* is the probes on one file, for one
 * process or for all. */
#pragma once

#include "engine/scan/scanner.h"
#include "probe/libc/libc_probes.h"

struct probing {
	struct libc_probes *probes;
	struct arena arena;
	VEC(struct placement) placements;
	bool has_swept;
};

void probing_open(struct probing *probing, struct event_queue *queue, const struct settings *settings);
void probing_close(struct probing *probing);

/* Probes a file permanently, even before any process maps it. Fails, and logs why, if it cannot be
 * read or is not a libc. */
int probing_add_file(struct probing *probing, struct scanner *scanner, const char *path);
/* Call it after a scan's first look. Attaches and detaches probes, and adds a gap for each libc that should
 * be probed and is not. */
void probing_update(struct probing *probing, struct scanner *scanner);
void probing_describe(const struct probing *probing, struct arena *arena, string_vec *phrases);
