/* Uprobes on libc files. A thread of their own drains them into the inbox. */
#pragma once

#include "probe/event_queue.h"
#include "runtime/glibc/libc_layout.h"

enum {
	EVERY_PROCESS = -1
};

struct libc_attachment;

/* With `only_followed`, events come only from followed processes and their descendants. The caller blocks
 * signals. */
struct libc_probes *libc_probes_new(struct event_queue *queue, bool all_events, bool only_followed);
void libc_probes_free(struct libc_probes *probes);
/* Lets the kernel verify the programs while the caller goes on. */
void libc_probes_preload(struct libc_probes *probes);

bool libc_can_be_probed(const struct libc_layout *layout);
/* The descriptor is not kept. */
int libc_probes_attach(struct libc_probes *probes, int fd, const struct libc_layout *layout, int pid,
                       struct libc_attachment **ret);
/* Returns at once; the kernel takes a while. */
void libc_probes_detach(struct libc_probes *probes, struct libc_attachment *attachment);

/* Does nothing until something is attached. */
void libc_probes_follow(struct libc_probes *probes, int pid, nsec_t start);
/* Afterwards the inbox holds all that has happened so far. */
void libc_probes_flush(struct libc_probes *probes);
