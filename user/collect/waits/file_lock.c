#include "collect/waits/file_lock.h"

#include <poll.h>
#include <sys/file.h>

#include "collect/waits/awaited.h"
#include "target/live/live.h"
#include "target/live/proc_text.h"
#include "target/live/procfs.h"

static void decode_flock(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_FLOCK;
	wait->fd = (int)call->arguments[0];
}

static void decode_fcntl(const struct syscall *call, struct wait *wait)
{
	int command = (int)call->arguments[1];

	if (command != F_SETLKW && command != F_OFD_SETLKW)
		return;
	wait->kind = WAIT_RECORD_LOCK;
	wait->file_range.fd = (int)call->arguments[0];
	wait->file_range.request = call->arguments[2];
	wait->file_range.per_process = command == F_SETLKW;
}

static int list_file(struct arena *arena, struct awaited_list *list)
{
	awaited_add(arena, list, list->wait.kind == WAIT_FLOCK ? list->wait.fd : list->wait.file_range.fd,
	            POLLIN);
	return 0;
}

void file_lock_set_range(struct file_lock *lock, const struct flock *range, uint64_t position)
{
	uint64_t start = (range->l_whence == SEEK_CUR ? position : 0) + range->l_start;

	lock->exclusive = range->l_type == F_WRLCK;
	lock->range_is_guessed = range->l_whence == SEEK_END;
	if (lock->range_is_guessed)
		return;
	lock->start = start + MIN(range->l_len, 0);
	lock->last = range->l_len ? start + MAX(range->l_len, 0) - 1 : UINT64_MAX;
}

static int read_wanted_range(const struct awaited_list *list, const char *info, struct file_lock *lock)
{
	struct flock range;
	int r = live_peek(list->tid, list->wait.file_range.request, &range, sizeof(range));

	if (r == 0)
		file_lock_set_range(lock, &range, proc_number(info, "pos:", 10));
	return r;
}

static int read_wanted_lock(const struct awaited_list *list, const char *info, struct awaited *awaited)
{
	struct file_lock *lock = &awaited->descriptor.lock, own;

	*lock = (struct file_lock){.whole_file = list->wait.kind == WAIT_FLOCK,
	                           .per_process = list->wait.kind == WAIT_RECORD_LOCK &&
	                                          list->wait.file_range.per_process,
	                           .exclusive = list->call.arguments[1] & LOCK_EX,
	                           .last = UINT64_MAX};
	for (const char *line = info; !lock->per_process && (line = proc_field(line, "lock:"));)
		awaited->holds_lock |=
			proc_parse_lock(line, &own) && !own.per_process && own.whole_file == lock->whole_file;
	return lock->whole_file ? 0 : read_wanted_range(list, info, lock);
}

static int read_file_lock(struct process_reader *reader, struct thread *thread)
{
	return procfs_require_file_locks()
	               ?: awaited_read(
				  reader, thread,
				  (struct awaited_list){.list = list_file, .add_details = read_wanted_lock});
}

const struct wait_reader file_lock_reader = {
	DECODERS({SYSCALL_flock, decode_flock}, {SYSCALL_fcntl, decode_fcntl}), read_file_lock};
