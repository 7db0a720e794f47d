/* A process while its facts are being read, and the readers: one for each kind of need. */
#pragma once

#include "model/need.h"
#include "model/snapshot.h"
#include "runtime/glibc/libc_catalogue.h"
#include "target/guard.h"
#include "unwind/unwind.h"

struct reference_counter {
	struct task_iterator *iterator; /* NULL without BPF */
	struct arena arena;             /* for one scan */
	struct table descriptions;      /* their numbers, by the kernel's address, which is never saved */
};

/* It must not move once its unwinder has been asked for. */
struct process_reader {
	struct arena arena;
	struct process *process;
	struct target target;
	int maps_result; /* 1 once they are read */
	mapping_vec mappings;
	struct unwind_target unwind_target;
	struct unwinder *unwinder;
	int unwind_failure; /* the latest page or file that the unwinder could not have, as a negative errno
	                     */
	const struct stack_capture *capture; /* stands in for the stack that it came from */
};

struct process_reader process_reader_open(struct process *process);
void process_reader_close(struct process_reader *reader);
int process_reader_mappings(struct process_reader *reader);
int process_reader_unwinder(struct process_reader *reader, struct unwinder **ret);
/* Whether the thread has not run since the look. */
bool process_reader_thread_is_parked(struct process_reader *reader, const struct thread *thread);
/* What a read that gave this result makes of its fact. A failure is kept as the process's trouble. */
enum fact process_reader_note_result(struct process_reader *reader, int result);

/* Marks the fact with the result of the read, unless it is marked already. A reader may go on without a part
 * that blocked, such as a page of a stack; its result is then not whole. */
#define process_reader_read_once(reader, fact, read)                                                        \
	do {                                                                                                \
		if ((fact) == FACT_UNASKED) {                                                               \
			unsigned setbacks = guard_setbacks();                                               \
			int result = (read);                                                                \
                                                                                                            \
			(fact) = process_reader_note_result(                                                \
				reader, result >= 0 && guard_setbacks() != setbacks ? -ETIMEDOUT : result); \
		}                                                                                           \
	} while (0)

/* Each returns 0 or a negative errno, and leaves it to the caller to mark the fact. */
int identity_read(struct process_reader *reader);
int process_libc_read(struct process_reader *reader, struct libc_catalogue *catalogue);
int signals_read(struct process_reader *reader, bool has_bpf);
int stack_read(struct process_reader *reader, struct thread *thread);
int stack_sources_read(struct process_reader *reader, struct thread *thread);
/* The waiter may be NULL. */
int lock_words_read(struct process_reader *reader, const struct thread *waiter, struct lock_words *lock);
int lock_name_read(struct process_reader *reader, struct lock_words *lock);
int awaited_read(struct process_reader *reader, struct thread *thread);
int peer_read(const struct process_reader *reader, struct awaited *awaited, struct arena *arena);
/* With reference counts to be had, it does not look for descriptors that the process cannot show. */
int descriptors_read(struct process_reader *reader, bool has_counts);
int known_descriptors_read(struct process_reader *reader);
int reference_counts_read(struct process_reader *reader, struct reference_counter *counter);
int bus_client_read(struct process_reader *reader);

/* Empty if the process has gone, since its mappings have gone with it. */
struct stack captured_stack_unwind(struct process_reader *reader, const struct stack_capture *capture,
                                   struct arena *arena);
/* Reads them side by side, since each takes some 50 ms if its locks are held. Marks the facts. */
void fork_locks_read(struct process **processes, size_t count);
/* The same for NEED_STEADY_WAIT. */
void steady_waits_read(struct snapshot *snapshot, const need_vec *needs);
