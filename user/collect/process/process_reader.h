/* A *process reader* holds what is needed to read one process's facts: the snapshot's record of the process,
 * and the target (target/target.h) that the facts come from. */
#pragma once

#include "model/process.h"
#include "target/target.h"
#include "unwind/unwind.h"

/* Do not copy or move this struct after process_reader_unwinder(): the unwinder points into it. */
struct process_reader {
	struct collector *collector;
	struct process *process;
	struct target target;
	struct arena arena; /* for temporary data */
	struct unwinder *unwinder;
	/* A read error in libelf or libdw. They cache what they have read, so it spoils all
	 * later stacks too. */
	int file_error;
};

struct process_reader process_reader_open(struct collector *collector, struct process *process);
void process_reader_close(struct process_reader *reader);
int process_reader_unwinder(struct process_reader *reader, struct unwinder **ret);
/* Turns the result of a read into the state of a fact, and records a failure in the process. */
struct fact process_reader_note_result(struct process_reader *reader, int result);

/* A goroutine's descriptors are read through a thread, and its facts last as long as those of its process. */
static inline int process_reader_tid(const struct process_reader *reader, const struct thread *thread)
{
	return thread_is_goroutine(thread) ? reader->target.tid : thread->tid;
}

static inline struct arena *process_reader_arena(const struct process_reader *reader, struct thread *thread)
{
	return thread_is_goroutine(thread) ? &reader->process->arena : &thread->arena;
}
