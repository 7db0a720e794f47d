/* A process while its facts are being read, and the readers: one for each kind of need. */
#pragma once

#include "binary/unwind.h"
#include "collect/guard.h"
#include "collect/libc_catalogue.h"
#include "model/snapshot.h"

/* It must not move once its unwinder has been asked for. */
struct subject {
	struct arena arena;
	struct process *process;
	struct target target;
	int maps_result; /* 1 once they are read */
	mapping_vec mappings;
	struct unwind_target unwind_target;
	struct unwinder *unwinder;
	const struct stack_capture *capture; /* stands in for the stack that it came from */
};

struct subject subject_of(struct process *process);
void subject_release(struct subject *subject);
int subject_read_maps(struct subject *subject);
int subject_unwinder(struct subject *subject, struct unwinder **ret);
/* What a read that gave this result makes of its fact. A failure is kept as the process's trouble. */
enum fact subject_note_result(struct subject *subject, int result);

/* Marks the fact with the result of the read, unless it is marked already. A reader may go on without a part
 * that blocked, such as a page of a stack; its result is then not whole. */
#define subject_read_once(subject, fact, read)                                                               \
	do {                                                                                                 \
		if ((fact) == FACT_UNASKED) {                                                                \
			unsigned setbacks = guard_setbacks();                                                \
			int result = (read);                                                                 \
                                                                                                             \
			(fact) = subject_note_result(                                                        \
				subject, result >= 0 && guard_setbacks() != setbacks ? -ETIMEDOUT : result); \
		}                                                                                            \
	} while (0)

/* Each returns 0 or a negative errno, and leaves it to the caller to mark the fact. */
int identity_read(struct subject *subject);
int process_libc_read(struct subject *subject, struct libc_catalogue *catalogue);
int signals_read(struct subject *subject);
int stack_read(struct subject *subject, struct thread *thread);
int stack_sources_read(struct subject *subject, struct thread *thread);
int lock_words_read(struct subject *subject, struct lock_words *lock);
int lock_name_read(struct subject *subject, struct lock_words *lock);
int awaited_read(struct subject *subject, struct thread *thread);
int peer_read(const struct subject *subject, struct awaited *awaited, struct arena *arena);
int descriptors_read(struct subject *subject);
int bus_client_read(struct subject *subject);

/* Empty if the process has gone, since its mappings have gone with it. */
struct stack captured_stack_unwind(struct subject *subject, const struct stack_capture *capture,
                                   struct arena *arena);
/* Reads them side by side, since each takes some 50 ms if its locks are held. Marks the facts. */
void fork_locks_read(struct process **processes, size_t count);
/* The id in the thread control block at this address: 0 or less for a thread that has exited. */
int thread_block_peek(int tid, uint64_t address, int *ret);
