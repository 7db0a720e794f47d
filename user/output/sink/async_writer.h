/* An *async writer* is a bounded queue with a thread that writes it out, so that a stalled reader stalls only
 * that thread. O_NONBLOCK is not used, because a descriptor's flags are shared with other programs. */
#pragma once

#include "base/base.h"

struct async_writer;

struct write_losses {
	int64_t count;
	int error;  /* of the last loss; -ENOBUFS if the reader was too slow */
	bool vital; /* at least one of the messages was not expendable */
};

struct async_writer *async_writer_for_fd(int fd);
/* `deliver` runs on the writer's thread. */
struct async_writer *async_writer_for_function(int (*deliver)(const char *bytes, size_t size));
/* Drops what is still queued. */
void async_writer_free(struct async_writer *writer);

/* Copies the bytes and returns at once. If they are lost, `if_lost` is added to the losses. Messages that are
 * not vital may fill only half of the queue, which leaves the rest for vital ones. */
void async_writer_send(struct async_writer *writer, const char *bytes, size_t size,
                       struct write_losses if_lost);
/* Waits until all is written, or for `patience` (0: without limit). What is left then counts as lost. */
void async_writer_drain(struct async_writer *writer, nsec_t patience);
bool async_writer_is_idle(struct async_writer *writer);
/* The losses since the last call. */
struct write_losses async_writer_take_losses(struct async_writer *writer);
void write_losses_add(struct write_losses *sum, struct write_losses more);
