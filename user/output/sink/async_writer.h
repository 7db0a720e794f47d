/* A bounded queue with a thread that writes it out, so that a stalled reader stalls only that thread. A
 * descriptor's flags are shared with other programs, and so are left alone. */
#pragma once

#include "base/base.h"

struct outlet;

struct outlet_losses {
	int64_t count;
	int error;  /* the last one's; -ENOBUFS if the reader was too slow */
	bool vital; /* not only expendable messages */
};

struct outlet *outlet_for_fd(int fd);
/* `deliver` runs on the outlet's thread. */
struct outlet *outlet_for_function(int (*deliver)(const char *bytes, size_t size));
/* Drops what is still queued. */
void outlet_free(struct outlet *outlet);

/* Copies the bytes and returns at once. If they are lost, `stake` is added to the losses. Messages that
 * are not vital leave half of the queue to those that are. */
void outlet_send(struct outlet *outlet, const char *bytes, size_t size, struct outlet_losses stake);
/* Waits until all is written, or for `patience` (0: without limit). What is left then counts as lost. */
void outlet_drain(struct outlet *outlet, nsec_t patience);
bool outlet_is_idle(struct outlet *outlet);
/* The losses since the last call. */
struct outlet_losses outlet_take_losses(struct outlet *outlet);
void outlet_losses_add(struct outlet_losses *sum, struct outlet_losses more);
