/* Uprobes on libc files. A dedicated thread drains their records into the event queue. */
#pragma once

#include "probe/event_queue.h"
#include "runtime/glibc/libc_layout.h"

enum {
	EVERY_PROCESS = -1
};

struct libc_attachment;

/* With `only_followed`, events come only from the processes given to libc_probes_follow() and their
 * descendants. The caller must have blocked signals, since this starts threads. */
struct libc_probes *libc_probes_new(struct event_queue *queue, bool all_events, bool only_followed);
void libc_probes_free(struct libc_probes *probes);
/* Loads the programs on another thread, so that the kernel verifies them while the caller goes on. */
void libc_probes_preload(struct libc_probes *probes);

bool libc_can_be_probed(const struct libc_layout *layout);
/* The descriptor is not kept. */
int libc_probes_attach(struct libc_probes *probes, int fd, const struct libc_layout *layout, int pid,
                       struct libc_attachment **ret);
/* Returns at once; the probes are removed in the background. */
void libc_probes_detach(struct libc_probes *probes, struct libc_attachment *attachment);

/* Adds a process to those that are followed. Does nothing until the programs have been loaded. */
void libc_probes_follow(struct libc_probes *probes, int pid, nsec_t start);
/* Afterwards the event queue holds every event that has happened so far. */
void libc_probes_flush(struct libc_probes *probes);
