/* Reads the memory around a futex. Only numbers that can be a lock's fields are kept, so that a futex in the
 * middle of other data does not leak that data into evidence. The fields that are read are fixed by glibc's
 * ABI, and lie at the same offsets on x86-64 and arm64. */
#include "runtime/glibc/glibc.h"
#include "runtime/glibc/thread_block.h"

enum {
	THREAD_JOINABLE = 2,
	LARGEST_TID = 1 << 22,
	LARGEST_MUTEX_KIND = 1023,
	RWLOCK_WRITE_PHASE = 1,
	RWLOCK_HAS_WRITER =
		2 /* one that holds it, or in a read phase one that waits for the readers to leave */
};

union lock_memory {
	struct {
		uint32_t word;
		uint32_t count;
		int owner;
		uint32_t users;
		int kind;
	} mutex;
	struct {
		uint32_t word;
		int count;
		uint64_t owner;
	} stream;
};

/* From glibc 2.25. Readers and the first writer wait on `phase`, and other writers on `writers`. If the lock
 * prefers writers, readers behind a waiting writer wait on `readers`. */
struct rwlock_memory {
	uint32_t readers;
	uint32_t writer_count;
	uint32_t phase;
	uint32_t writers;
	uint32_t padding[2];
	int writer;
};

/* Up to 2.24. Waiters sleep on a counter, as they do on a condition variable. */
struct old_rwlock_memory {
	uint32_t guard;
	uint32_t readers;
	uint32_t reader_wakeups;
	uint32_t writer_wakeups;
	uint32_t queued_readers;
	uint32_t queued_writers;
	int writer;
};

static int as_tid(int number)
{
	return number > 0 && number <= LARGEST_TID ? number : 0;
}

static void read_rwlock(struct tentative_reader *reader, struct lock_words *lock, size_t futex_offset)
{
	struct rwlock_memory rwlock;

	if (tentative_read(reader, lock->address - futex_offset, &rwlock, sizeof(rwlock)) < 0 ||
	    !(rwlock.readers & RWLOCK_HAS_WRITER) || (rwlock.phase ^ rwlock.readers) & RWLOCK_WRITE_PHASE ||
	    !(rwlock.writers & 1) || rwlock.phase > 3 || rwlock.writers > 3 || rwlock.padding[0] ||
	    rwlock.padding[1])
		return;
	lock->rwlock_writer = rwlock.readers & RWLOCK_WRITE_PHASE ? as_tid(rwlock.writer) : 0;
	lock->rwlock_address = lock->address - futex_offset;
}

static void read_old_rwlock(struct tentative_reader *reader, struct lock_words *lock, size_t futex_offset)
{
	struct old_rwlock_memory rwlock;

	if (tentative_read(reader, lock->address - futex_offset, &rwlock, sizeof(rwlock)) < 0 ||
	    rwlock.guard || !as_tid((int)(rwlock.queued_readers + rwlock.queued_writers)) ||
	    (rwlock.readers && (rwlock.writer || !rwlock.queued_writers)))
		return;
	lock->rwlock_writer = as_tid(rwlock.writer);
	lock->rwlock_address = lock->address - futex_offset;
}

static void read_layouts(struct tentative_reader *reader, const struct process *process,
                         struct lock_words *lock)
{
	union lock_memory memory = {};
	int owner;

	/* A bare lock word can be the last thing in its mapping. */
	if (tentative_read(reader, lock->address, &memory, sizeof(memory)) < 0)
		return;
	if (memory.mutex.kind >= 0 && memory.mutex.kind <= LARGEST_MUTEX_KIND) {
		lock->mutex_owner = as_tid(memory.mutex.owner);
		lock->mutex_kind = memory.mutex.kind;
	}
	if (memory.stream.count >= 0 && thread_block_at(reader, memory.stream.owner, &owner) == 0) {
		lock->is_stream_lock = true;
		lock->stream_owner = as_tid(owner);
	}
	/* Both layouts have the readers' futex at 8, and the writers' at 12. */
	if (process_has_old_rwlocks(process))
		read_old_rwlock(reader, lock, 8 + lock->address % 8);
	else
		read_rwlock(reader, lock,
		            word_may_be_of_queued_readers(lock->word) ? 0 : 8 + lock->address % 8);
}

int glibc_read_lock(struct target *target, const struct process *process, const struct thread *waiter,
                    struct lock_words *lock)
{
	bool may_be_join = waiter && wait_is_on_futex(&waiter->wait) && waiter->wait.futex.shared &&
	                   !waiter->wait.futex.plain;
	struct tentative_reader reader = {.target = target};
	int r = target_read(target, lock->address, &lock->word, sizeof(lock->word)), owner;

	if (r < 0)
		return r == -EFAULT ? -ESRCH : r;
	lock->is_thread_id = thread_block_with_id_at(&reader, lock->address, &owner) == 0;
	if (!lock->is_thread_id && may_be_join && lock->word == THREAD_JOINABLE &&
	    thread_block_around(&reader, lock->address, &owner) == 0)
		lock->joined = as_tid(owner);
	read_layouts(&reader, process, lock);
	return reader.error;
}
