/* Finds what a thread tries in vain. A call that fails is not enough: a busy server's reads fail all the
 * time, between the ones that succeed. */
#pragma once

#include "model/activity.h"

/* The data that a thread's traced calls moved. Wake-ups through an eventfd or a timerfd are not data. */
struct traffic_seen {
	int64_t received; /* bytes from pipes, sockets and terminals */
	int64_t bytes;    /* all that was read or written */
};

struct traffic_seen habit_traffic(const struct activity *activity);
/* NULL if there is none, or if the thread gets on in spite of it. */
const struct repeated_call *habit_attempt(const struct activity *activity);
/* NULL if no new descendant ran that program to its end. */
const struct child_runs *habit_runs_of(const struct activity *activity, const char *program);
/* Whether it fails for want of descriptors, or of room on a disk. */
bool habit_is_shortage(const struct repeated_call *call);
