/* Whether the locks that fork takes stay held while no fork is under way. */
#include "base/clock.h"
#include "collect/process/process_reader.h"
#include "runtime/glibc/thread_block.h"
#include "target/guard.h"

#define SPACING MSEC

struct sample {
	int tid;
	struct process_libc libc; /* only its addresses are used */
	int flag;
	bool held;
	int stdio_owner; /* -1 if it is held by a thread that cannot be told */
};

static int take_sample(unused struct arena *arena, void *arguments)
{
	struct sample *sample = arguments;
	struct {
		int word;
		int count;
		uint64_t owner;
	} stdio = {};
	int list = 0, arena_word = 0;
	int r = target_peek(sample->tid, sample->libc.flag, &sample->flag, sizeof(sample->flag));

	r = r ?: target_peek(sample->tid, sample->libc.list_lock, &list, sizeof(list));
	if (r < 0 || !list)
		return r;
	r = target_peek(sample->tid, sample->libc.main_arena_lock, &arena_word, sizeof(arena_word));
	if (r == 0 && sample->libc.stdio_list_lock)
		r = target_peek(sample->tid, sample->libc.stdio_list_lock, &stdio, sizeof(stdio));
	/* Other values are no lock's: this memory has been overwritten. */
	sample->held = (list == 1 || list == 2) && (arena_word == 1 || arena_word == 2) &&
	               sample->flag >= -1 && sample->flag <= 1;
	if (stdio.word &&
	    (stdio.count != 1 || thread_block_peek(sample->tid, stdio.owner, &sample->stdio_owner) < 0 ||
	     sample->stdio_owner <= 0))
		sample->stdio_owner = -1;
	return r;
}

/* Returns whether to go on. */
static bool read_once(struct process *process)
{
	cleanup(process_reader_close) struct process_reader reader = process_reader_open(process);
	struct sample sample = {reader.target.tid, .libc = process->libc};
	struct fork_locks *locks = &process->fork_locks;
	int r = guard_run(process->pid, take_sample, &sample, sizeof(sample), &reader.arena);

	locks->fact = process_reader_note_result(&reader, r == -EFAULT ? -ESRCH : r);
	locks->flag = sample.flag >= -1 && sample.flag <= 1 ? sample.flag : 1;
	if (r < 0 || !sample.held || sample.stdio_owner < 0 ||
	    (locks->stdio_owner && sample.stdio_owner != locks->stdio_owner))
		return false;
	locks->stdio_owner = sample.stdio_owner;
	return ++locks->held_reads < FORK_LOCK_READS;
}

void fork_locks_read(struct process **processes, size_t count)
{
	while (count) {
		size_t kept = 0;

		for (size_t i = 0; i < count; i++)
			if (read_once(processes[i]))
				processes[kept++] = processes[i];
		count = kept;
		if (count)
			clock_sleep(SPACING);
	}
}
