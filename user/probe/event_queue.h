/* A bounded queue from the threads that drain probes to the one that scans, so that a slow scan never
 * makes a ring buffer overflow. */
#pragma once

#include "model/event.h"
#include "model/registers.h"

struct letter {
	struct event event;
	struct stack_capture capture;
};

struct mail {
	struct arena arena;
	VEC(struct letter) letters;
	uint64_t lost;
};

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);
/* Readable while there is mail. */
int inbox_fd(const struct inbox *inbox);

/* From any thread. Copies its arguments; the capture may be NULL. A full inbox counts the event as lost. */
void inbox_post(struct inbox *inbox, const struct event *event, const struct stack_capture *capture);
void inbox_count_lost(struct inbox *inbox, uint64_t count);
/* The caller frees the arena. */
struct mail inbox_take(struct inbox *inbox);
