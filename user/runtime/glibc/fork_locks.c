#include "runtime/glibc/fork_locks.h"

#include "runtime/glibc/thread_block.h"

int fork_locks_sample(struct target *target, const struct process_libc *libc, struct fork_lock_sample *sample)
{
	struct {
		int word;
		int count;
		uint64_t owner;
	} stdio = {};
	int flag = 0, list = 0, arena = 0;
	const struct memory_span spans[] = {{libc->flag, &flag, sizeof(flag)},
	                                    {libc->list_lock, &list, sizeof(list)},
	                                    {libc->main_arena_lock, &arena, sizeof(arena)},
	                                    {libc->stdio_list_lock, &stdio, sizeof(stdio)}};
	struct tentative_reader reader = {.target = target};
	const struct fork_lock_sample before = *sample;
	int r = target_read_now(target, spans, ARRAY_SIZE(spans) - !libc->stdio_list_lock);
	/* Any other value is invalid for the flag or a lock, and means that this memory has
	 * been overwritten. */
	bool is_flag = flag >= -1 && flag <= 1;

	*sample = (struct fork_lock_sample){is_flag ? flag : 1, .held = is_flag && (list == 1 || list == 2) &&
	                                                                (arena == 1 || arena == 2)};
	if (r < 0 || !list || !stdio.word)
		return r;
	sample->stdio_owner_block = stdio.owner;
	if (stdio.count == 1 && before.stdio_owner > 0 && before.stdio_owner_block == stdio.owner)
		sample->stdio_owner = before.stdio_owner;
	else if (stdio.count != 1 || thread_block_at(&reader, stdio.owner, &sample->stdio_owner) < 0 ||
	         sample->stdio_owner <= 0)
		sample->stdio_owner = -1;
	return reader.error;
}
