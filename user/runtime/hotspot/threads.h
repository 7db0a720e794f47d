/* What the parts of the HotSpot reader share about a process's threads. */
#pragma once

#include "runtime/hotspot/objects.h"

enum {
	LARGEST_THREAD = 8192 /* bytes of a `JavaThread` */
};

struct java_thread {
	uint64_t address; /* of its `JavaThread` */
	uint64_t object;  /* its java.lang.Thread */
	const struct kernel_thread_view *view;
	struct language_thread *result;
};

struct java_threads {
	struct java java;
	VEC(struct java_thread) list;
	struct table by_address;
	struct table monitor_owners;
};

/* Adds the thread that this java.lang.Thread stands for as a recorded holder. */
void java_add_holder(struct java_threads *threads, struct language_wait *wait, uint64_t thread_object);
/* A field of a java.lang.Thread, which from 19 may lie in a holder of its own. 0 if there is none. */
uint64_t java_thread_field(struct java *java, uint64_t thread_object, const char *name);
/* Whether one of the words in this range points to the struct that has this futex. */
bool java_points_near(struct java *java, uint64_t start, uint64_t size, uint64_t futex);
uint64_t java_monitor_object(struct java *java, uint64_t monitor);
/* Makes it a wait for a child, if this object is a Process. */
bool java_process_wait(struct java *java, struct language_wait *wait, uint64_t object);

/* Each fills in the wait of a thread that sleeps on a futex, and returns false if it does not apply. */
bool java_monitor_wait(struct java_threads *threads, const struct java_thread *thread);
bool java_class_wait(struct java_threads *threads, const struct java_thread *thread);
bool java_park_wait(struct java_threads *threads, const struct java_thread *thread);
/* Notes the pool that the thread works for. */
void java_find_pool(struct java *java, const struct java_thread *thread);
