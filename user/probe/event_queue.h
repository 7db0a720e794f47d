/* A bounded queue from the threads that drain probes to the one that scans, so that a slow scan never
 * makes a ring buffer overflow. */
#pragma once

#include "model/event.h"
#include "model/registers.h"

struct queued_event {
	struct event event;
	struct stack_capture capture;
};

struct event_batch {
	struct arena arena;
	VEC(struct queued_event) events;
	uint64_t lost;
};

struct event_queue *event_queue_new(void);
void event_queue_free(struct event_queue *queue);
/* The descriptor is readable while the queue holds events or a count of lost ones. */
int event_queue_fd(const struct event_queue *queue);

/* Any thread may call it. Copies its arguments; the capture may be NULL. If the queue is full, the event
 * is counted as lost. */
void event_queue_push(struct event_queue *queue, const struct event *event,
                      const struct stack_capture *capture);
void event_queue_count_lost(struct event_queue *queue, uint64_t count);
/* Takes all that is queued. The caller frees the batch's arena. */
struct event_batch event_queue_take(struct event_queue *queue);
