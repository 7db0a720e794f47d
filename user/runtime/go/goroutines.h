/* What the parts of the Go reader share about a process's goroutines. */
#pragma once

#include "runtime/go/functions.h"

/* A frame as it is on the stack, which may stand for several inlined ones. */
struct go_frame {
	const struct go_site *site;
	uint64_t sp;
};

typedef VEC(struct go_frame) go_frame_vec;

/* Where a lock has its semaphores. */
enum {
	MUTEX_SEMAPHORE = 4,
	WRITER_SEMAPHORE = 8,
	READER_SEMAPHORE = 12
};

enum go_lock_mode {
	GO_NO_LOCK,
	GO_EXCLUSIVE,
	GO_READING,
	GO_DRAINING /* a writer has the RWMutex, and waits for its readers to leave */
};

struct goroutine {
	uint64_t address; /* of its `g` */
	uint64_t sp, pc, stack_high;
	uint64_t link;  /* the link register, as the scheduler saved it */
	bool is_on_cpu; /* so its stack is unknown */
	enum go_lock_mode wants;
	uint64_t mutex;
	struct language_thread result;
};

typedef VEC(struct goroutine) goroutine_vec;

/* Fills in the frames, whose room is used again. Returns whether it has reached the outermost. */
bool go_unwind(struct go *go, const struct goroutine *goroutine, go_frame_vec *frames);
/* Fills in the wait of a goroutine that is parked. */
void go_find_wait(struct go *go, struct goroutine *goroutine, const go_frame_vec *frames);
/* Both guess who is to end the waits, once all are known: those for a mutex, and then the others. */
void go_find_lock_holders(struct go *go, goroutine_vec *goroutines);
void go_find_partners(struct go *go, goroutine_vec *goroutines);
