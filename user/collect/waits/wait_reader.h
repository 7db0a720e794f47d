/* How a kind of wait is read. A look *decodes* each thread's system call from its registers alone. The
 * descriptors and paths that the call names are the thread's `awaited`, a fact that is read only when
 * analysis asks. */
#pragma once

#include "collect/process/process_reader.h"

struct call_decoder {
	enum syscall_id call;
	/* Sets the kind, the object and the deadline of a wait that starts as WAIT_NONE. Waits are compared
	 * through `object_bits`, so assign to single members and never to a whole struct in the union, which
	 * could change its padding. */
	void (*decode)(const struct syscall *call, struct wait *wait);
};

/* model/wait_kinds.h names one for each kind. Either member may be NULL. */
struct wait_reader {
	const struct call_decoder *decoders; /* ends with an empty one */
	int (*read_awaited)(struct process_reader *reader, struct thread *thread);
};

#define DECODERS(...) ((const struct call_decoder[]){__VA_ARGS__, {}})

extern const struct wait_reader *const wait_readers[WAIT_KINDS];

struct wait wait_decode(const struct arch *arch, const struct task_record *record);

/* For a timeout that a call takes by address, where NULL means none. */
static inline void wait_set_deadline(struct wait *wait, enum deadline_form form, uint64_t address)
{
	if (address)
		wait->deadline = (struct deadline){form, .address = address};
}
