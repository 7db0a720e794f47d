/* Turns the libc probes' records into queued events, on a thread of its own. */
#pragma once

#include "probe/event_queue.h"

struct libc_ring;

/* The two maps must outlive the ring. */
int libc_ring_open(struct event_queue *queue, int records_fd, int lost_fd, struct libc_ring **ret);
void libc_ring_close(struct libc_ring *ring);
void libc_ring_drain(struct libc_ring *ring);
