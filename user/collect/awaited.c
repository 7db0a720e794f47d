/* The descriptors that a blocked thread waits on. */
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/select.h>

#include "collect/descriptor_peek.h"
#include "collect/guard.h"
#include "collect/proc_text.h"
#include "collect/subject.h"
#include "collect/syscall_wait.h"
#include "model/registers.h"

struct reading {
	int tid;
	struct wait wait;
	uint64_t second_argument;
	uint64_t third_argument;
	VEC(struct awaited) awaited;
};

static void add(struct arena *arena, struct reading *reading, int fd, bool for_writing)
{
	if (fd >= 0 && reading->awaited.count <= MOST_POLLED)
		vec_push(arena, &reading->awaited,
		         (struct awaited){.descriptor.fd = fd, .for_writing = for_writing});
}

static int add_polled(struct arena *arena, struct reading *reading)
{
	struct pollfd polled[MOST_POLLED];
	int r = target_peek(reading->tid, reading->wait.address, polled,
	                    reading->wait.value * sizeof(*polled));

	for (int i = 0; r == 0 && i < reading->wait.value; i++)
		add(arena, reading, polled[i].fd, polled[i].events & POLLOUT);
	return r;
}

static int add_selected(struct arena *arena, struct reading *reading, uint64_t address, bool for_writing)
{
	fd_set set = {};
	int r = address ? target_peek(reading->tid, address, &set, howmany(reading->wait.value, NBBY)) : 0;

	for (int fd = 0; r == 0 && fd < reading->wait.value; fd++)
		if (FD_ISSET(fd, &set))
			add(arena, reading, fd, for_writing);
	return r;
}

static int add_epolled(struct arena *arena, struct reading *reading)
{
	const char *info;
	int r = descriptor_peek_info(arena, reading->tid, reading->wait.value, &info);

	for (const char *line = info; r == 0 && (line = proc_field(line, "tfd:"));)
		add(arena, reading, (int)strtol(line, NULL, 10), false);
	return r;
}

static int read_wanted_lock(const struct reading *reading, struct file_lock *lock)
{
	struct flock range;
	int r;

	*lock = (struct file_lock){.whole_file = reading->wait.kind == WAIT_FLOCK,
	                           .per_process = reading->wait.plain,
	                           .exclusive = reading->second_argument & LOCK_EX,
	                           .last = UINT64_MAX};
	if (lock->whole_file)
		return 0;
	r = target_peek(reading->tid, reading->wait.address, &range, sizeof(range));
	if (r < 0)
		return r;
	/* A range that is counted from elsewhere is taken as the whole file: that only adds holders to wait
	 * for. */
	lock->exclusive = range.l_type == F_WRLCK;
	if (range.l_whence == SEEK_SET && range.l_start >= 0 && range.l_len >= 0) {
		lock->start = range.l_start;
		lock->last = range.l_len ? lock->start + range.l_len - 1 : UINT64_MAX;
	}
	return 0;
}

static int read_awaited(struct arena *arena, void *arguments)
{
	struct reading *reading = arguments;
	enum wait_kind kind = reading->wait.kind;
	int r = 0;

	if (kind == WAIT_POLL)
		r = add_polled(arena, reading);
	else if (kind == WAIT_EPOLL)
		r = add_epolled(arena, reading);
	else if (kind == WAIT_SELECT)
		r = add_selected(arena, reading, reading->second_argument, false)
		            ?: add_selected(arena, reading, reading->third_argument, true);
	else
		add(arena, reading, reading->wait.value, kind == WAIT_WRITE);
	if (reading->awaited.count > MOST_POLLED || r == -EFBIG) {
		reading->awaited.count = 0;
		return 0;
	}
	vec_foreach(awaited, &reading->awaited) {
		cleanup(arena_free) struct arena scratch = {};
		const char *info = NULL;

		r = r ?: descriptor_peek_info(&scratch, reading->tid, awaited->descriptor.fd, &info);
		r = r ?: descriptor_peek(arena, reading->tid, info, &awaited->descriptor);
		if (kind == WAIT_FLOCK || kind == WAIT_RECORD_LOCK)
			r = r ?: read_wanted_lock(reading, &awaited->descriptor.lock);
	}
	return r == -EFAULT ? -ESRCH : r;
}

static int read_sleep(struct subject *subject, struct wait *wait)
{
	struct timespec length = {};
	int r = target_read_memory(subject->target, wait->address, &length, sizeof(length));

	wait->timeout = MIN(MAX(length.tv_sec, 0), 3650 * DAY / SECOND) * SECOND;
	return r == -EFAULT ? -ESRCH : r;
}

static int read_opened_path(struct subject *subject, struct thread *thread)
{
	uint64_t address = thread->wait.address;
	char path[256] = "";
	/* The next page may not be mapped. */
	size_t size = MIN(sizeof(path), getpagesize() - address % getpagesize());
	int r = target_read_memory(subject->target, address, path, size);

	if (r == 0 && *path && memchr(path, 0, size))
		vec_push(&thread->arena, &thread->awaited,
		         (struct awaited){.descriptor.path = arena_strdup(&thread->arena, path)});
	return r == -EFAULT ? -ESRCH : r;
}

int awaited_read(struct subject *subject, struct thread *thread)
{
	struct reading reading = {thread->tid, thread->wait, thread->record->registers[REGISTER_SI],
	                          .third_argument = thread->record->registers[REGISTER_DX]};
	int r;

	if (thread->wait.kind == WAIT_TIMEOUT)
		return read_sleep(subject, &thread->wait);
	if (wait_is_opening(&thread->wait))
		return read_opened_path(subject, thread);
	r = guard_run(subject->target.pid, read_awaited, &reading, sizeof(reading), &thread->arena);
	thread->awaited.items = reading.awaited.items;
	thread->awaited.count = r == 0 ? reading.awaited.count : 0;
	return r;
}
