#include "collect/observe/tried_lock.h"

#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "base/guard.h"
#include "collect/waits/file_lock.h"
#include "target/live/descriptor_peek.h"
#include "target/live/live.h"

struct file_search {
	int tid;
	uint64_t inode;
	char path[LONGEST_OBJECT_NAME]; /* that it was opened by; empty if that was not seen */
	struct descriptor file;
};

/* O_PATH neither opens a device nor breaks a lease, and the path cannot lead out of the target's root. */
static int open_path(struct arena *arena, const struct file_search *search)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	cleanup(closep) int root =
		open(arena_printf(arena, "/proc/%d/root", search->tid), O_PATH | O_CLOEXEC);
	const char *folder = "";

	if (root < 0 ||
	    (*search->path != '/' &&
	     live_peek_link(arena, arena_printf(arena, "/proc/%d/cwd", search->tid), &folder) < 0))
		return -1;
	return (int)syscall(SYS_openat2, root, arena_printf(arena, "%s/%s", folder, search->path), &how,
	                    sizeof(how));
}

static int find_file(struct arena *arena, void *arguments)
{
	struct file_search *search = arguments;
	struct descriptor by_path = {.fd = -1};
	int r = descriptor_peek(arena, search->tid, "", &search->file);

	if (r == 0 && search->file.inode == search->inode)
		return 0;
	if (*search->path)
		by_path.fd = open_path(arena, search);
	r = by_path.fd < 0 ? -ESRCH : descriptor_peek(arena, getpid(), "", &by_path);
	closep(&by_path.fd);
	by_path.fd = search->file.fd;
	search->file = by_path;
	return r ?: by_path.inode == search->inode ? 0 : -ESRCH;
}

static struct file_lock wanted_lock(const struct tally *tally, const struct syscall *call)
{
	struct flock range = {.l_type = tally->lock.type,
	                      .l_start = tally->lock.start,
	                      .l_len = tally->lock.length,
	                      /* The file's position at the time is not known. */
	                      .l_whence = tally->lock.whence == SEEK_SET ? SEEK_SET : SEEK_END};
	struct file_lock lock = {.whole_file = tally->shape == SHAPE_FLOCK, .last = UINT64_MAX};

	lock.exclusive = call->arguments[1] & LOCK_EX;
	lock.per_process = !lock.whole_file && (int)call->arguments[1] == F_SETLK;
	if (!lock.whole_file)
		file_lock_set_range(&lock, &range, 0);
	return lock;
}

void tried_lock_describe(struct process_reader *reader, const struct tally *tally, const struct syscall *call,
                         struct repeated_call *repeated)
{
	struct file_search search = {reader->target.tid, tally->inode, .file.fd = (int)call->arguments[0]};
	struct arena *arena = &reader->process->image_arena;
	struct file_lock lock = wanted_lock(tally, call);
	struct wait *wait = &repeated->wait;

	if (lock.whole_file ? call->arguments[1] & LOCK_UN : tally->lock.type == F_UNLCK) {
		wait->kind = WAIT_NONE;
		return;
	}
	wait->kind = lock.whole_file ? WAIT_FLOCK : WAIT_RECORD_LOCK;
	if (!lock.whole_file) {
		wait->file_range.fd = search.file.fd;
		wait->file_range.per_process = lock.per_process;
	}
	memcpy(search.path, tally->name.bytes, sizeof(search.path) - 1);
	if (guard_run(reader->target.pid, find_file, &search, sizeof(search), arena) < 0)
		return;
	search.file.lock = lock;
	vec_push(arena, &repeated->awaited, (struct awaited){.descriptor = search.file});
}
