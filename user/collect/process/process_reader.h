/* A process while its facts are being read: the snapshot's record of it, and the target that the facts come
 * from. */
#pragma once

#include "model/process.h"
#include "target/target.h"
#include "unwind/unwind.h"

/* It must not move once its unwinder has been asked for. */
struct process_reader {
	struct collector *collector;
	struct process *process;
	struct target target;
	struct arena arena; /* for what is not kept */
	struct unwinder *unwinder;
	int file_error; /* from libelf or libdw; it spoils each later stack too, as they cache what they have
	                   read */
};

struct process_reader process_reader_open(struct collector *collector, struct process *process);
void process_reader_close(struct process_reader *reader);
int process_reader_unwinder(struct process_reader *reader, struct unwinder **ret);
/* The fact that a read with this result makes. */
struct fact process_reader_note_result(struct process_reader *reader, int result);
