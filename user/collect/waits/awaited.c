/* The descriptors that a blocked thread waits on. */
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/select.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/process/process_reader.h"
#include "collect/waits/syscall_wait.h"
#include "model/registers.h"
#include "target/guard.h"
#include "target/live/descriptor_peek.h"
#include "target/live/proc_text.h"
#include "target/live/procfs.h"

enum {
	LARGEST_STACK = 16384
};

struct reading {
	int tid;
	struct wait wait;
	uint64_t arguments[3]; /* of the call, from its second on */
	VEC(struct awaited) awaited;
	unsigned events[MOST_POLLED + 1]; /* that each is polled for */
	uint64_t inodes[MOST_POLLED + 1]; /* that an epoll set has for each */
};

static void add(struct arena *arena, struct reading *reading, int fd, unsigned events)
{
	if (fd < 0 || reading->awaited.count > MOST_POLLED)
		return;
	reading->events[reading->awaited.count] = events;
	vec_push(arena, &reading->awaited, (struct awaited){.descriptor.fd = fd});
}

static int add_polled(struct arena *arena, struct reading *reading)
{
	struct pollfd polled[MOST_POLLED];
	int r = target_peek(reading->tid, reading->wait.address, polled,
	                    reading->wait.value * sizeof(*polled));

	for (int i = 0; r == 0 && i < reading->wait.value; i++)
		add(arena, reading, polled[i].fd, polled[i].events);
	return r;
}

static int add_selected(struct arena *arena, struct reading *reading)
{
	static const unsigned events_of_set[] = {POLLIN, POLLOUT, POLLPRI};
	fd_set sets[ARRAY_SIZE(events_of_set)] = {};
	int r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(sets); i++)
		if (reading->arguments[i])
			r = target_peek(reading->tid, reading->arguments[i], &sets[i],
			                howmany(reading->wait.value, NBBY));
	for (int fd = 0; r == 0 && fd < reading->wait.value; fd++) {
		unsigned events = 0;

		for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
			events |= FD_ISSET(fd, &sets[i]) ? events_of_set[i] : 0;
		if (events)
			add(arena, reading, fd, events);
	}
	return r;
}

/* "tfd: 5 events: 19 data: 0 pos:0 ino:1f4 sdev:e"; before Linux 4.13 it ends after the data. */
static int add_epolled(struct arena *arena, struct reading *reading)
{
	cleanup(arena_free) struct arena scratch = {};
	const char *info;
	int r = descriptor_peek_info(&scratch, reading->tid, reading->wait.value, &info);

	for (const char *line = info;
	     r == 0 && reading->awaited.count <= MOST_POLLED && (line = proc_field(line, "tfd:"));) {
		const char *entry = arena_strndup(&scratch, line, strcspn(line, "\n"));

		reading->inodes[reading->awaited.count] =
			strtoull(text_after(strstr(entry, "ino:"), "ino:") ?: "", NULL, 16);
		add(arena, reading, (int)strtol(entry, NULL, 10),
		    strtoul(text_after(strstr(entry, "events:"), "events:") ?: "", NULL, 16));
	}
	return r;
}

/* Only the kernel's stack says which of its two ends a splice is waiting for. Failing that, it is both. */
static void add_spliced(struct arena *arena, struct reading *reading)
{
	cleanup(arena_free) struct arena scratch = {};
	char *stack = "";

	add(arena, reading, reading->wait.value, POLLIN);
	add(arena, reading, reading->wait.output, POLLOUT);
	if (reading->awaited.count != 2)
		return;
	file_read(&scratch, arena_printf(&scratch, "/proc/%d/stack", reading->tid), LARGEST_STACK, &stack,
	          NULL);
	reading->awaited.items[0].is_ready =
		strstr(stack, "pipe_wait_writable") || strstr(stack, "opipe_prep");
	reading->awaited.items[1].is_ready = strstr(stack, "pipe_wait_readable") ||
	                                     strstr(stack, "ipipe_prep") ||
	                                     strstr(stack, "splice_from_pipe_next");
}

static int read_wanted_range(const struct reading *reading, const char *info, struct file_lock *lock)
{
	struct flock range;
	int r = target_peek(reading->tid, reading->wait.address, &range, sizeof(range));
	uint64_t start;

	if (r < 0)
		return r;
	lock->exclusive = range.l_type == F_WRLCK;
	lock->range_is_guessed = range.l_whence == SEEK_END;
	if (lock->range_is_guessed)
		return 0;
	start = (range.l_whence == SEEK_CUR ? proc_number(info, "pos:", 10) : 0) + range.l_start;
	lock->start = start + MIN(range.l_len, 0);
	lock->last = range.l_len ? start + MAX(range.l_len, 0) - 1 : UINT64_MAX;
	return 0;
}

static int read_wanted_lock(const struct reading *reading, const char *info, struct awaited *awaited)
{
	struct file_lock *lock = &awaited->descriptor.lock, own;

	*lock = (struct file_lock){.whole_file = reading->wait.kind == WAIT_FLOCK,
	                           .per_process = reading->wait.plain,
	                           .exclusive = reading->arguments[0] & LOCK_EX,
	                           .last = UINT64_MAX};
	for (const char *line = info; !lock->per_process && (line = proc_field(line, "lock:"));)
		awaited->holds_lock |=
			proc_parse_lock(line, &own) && !own.per_process && own.whole_file == lock->whole_file;
	return lock->whole_file ? 0 : read_wanted_range(reading, info, lock);
}

/* Whatever is asked of a pipe's end, only its other end can bring that about. */
static void note_direction(struct awaited *awaited, unsigned events)
{
	bool wants_output = events & (POLLOUT | POLLWRNORM), wants_input = events & (POLLIN | POLLRDNORM);

	if (awaited->descriptor.kind != DESCRIPTOR_PIPE) {
		awaited->for_writing = wants_output || events & POLLWRBAND;
		return;
	}
	awaited->for_writing = awaited->descriptor.writes;
	awaited->for_hangup = awaited->for_writing ? !wants_output : !wants_input;
}

static int describe(struct arena *arena, struct reading *reading, size_t index)
{
	cleanup(arena_free) struct arena scratch = {};
	struct awaited *awaited = &reading->awaited.items[index];
	struct descriptor *descriptor = &awaited->descriptor;
	const char *info = NULL;
	int r = descriptor_peek_info(&scratch, reading->tid, descriptor->fd, &info);

	r = r ?: descriptor_peek(arena, reading->tid, info, descriptor);
	if (r < 0)
		return r;
	/* An epoll set keeps a file under a number that has since been closed, and given to another. */
	if (reading->inodes[index] && descriptor->inode && reading->inodes[index] != descriptor->inode)
		*descriptor = (struct descriptor){.fd = descriptor->fd};
	note_direction(awaited, reading->events[index]);
	if (reading->wait.kind == WAIT_FLOCK || reading->wait.kind == WAIT_RECORD_LOCK)
		return read_wanted_lock(reading, info, awaited);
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
		r = add_selected(arena, reading);
	else if (kind == WAIT_SPLICE)
		add_spliced(arena, reading);
	else
		add(arena, reading, reading->wait.value, kind == WAIT_WRITE ? POLLOUT : POLLIN);
	if (reading->awaited.count > MOST_POLLED || r == -EFBIG) {
		reading->awaited.count = 0;
		return 0;
	}
	for (size_t i = 0; r == 0 && i < reading->awaited.count; i++)
		r = describe(arena, reading, i);
	/* Another thread can close a descriptor, or unmap an argument, under a blocked call. */
	return r == -EFAULT || r == -ENOENT ? -ESRCH : r;
}

static int read_sleep(struct process_reader *reader, struct wait *wait)
{
	struct timespec length = {};
	int r = target_read_memory(reader->target, wait->address, &length, sizeof(length));

	wait->timeout = MIN(MAX(length.tv_sec, 0), 3650 * DAY / SECOND) * SECOND;
	return r == -EFAULT ? -ESRCH : r;
}

static int read_opened_path(struct process_reader *reader, struct thread *thread)
{
	uint64_t address = thread->wait.address;
	char path[256] = "";
	/* The next page may not be mapped. */
	size_t size = MIN(sizeof(path), getpagesize() - address % getpagesize());
	int r = target_read_memory(reader->target, address, path, size);

	if (r == 0 && *path && memchr(path, 0, size))
		vec_push(&thread->arena, &thread->awaited,
		         (struct awaited){.descriptor.path = arena_strdup(&thread->arena, path)});
	return r == -EFAULT ? -ESRCH : r;
}

int awaited_read(struct process_reader *reader, struct thread *thread)
{
	const __u64 *registers = thread->record->registers;
	struct reading reading = {
		thread->tid, thread->wait,
		.arguments = {registers[REGISTER_SI], registers[REGISTER_DX], registers[REGISTER_R10]}};
	int r;

	if (thread->wait.kind == WAIT_TIMEOUT)
		return read_sleep(reader, &thread->wait);
	if (wait_is_opening(&thread->wait))
		return read_opened_path(reader, thread);
	r = thread->wait.kind == WAIT_FLOCK || thread->wait.kind == WAIT_RECORD_LOCK
	            ? procfs_require_file_locks()
	            : 0;
	r = r ?: guard_run(reader->target.pid, read_awaited, &reading, sizeof(reading), &thread->arena);
	thread->awaited.items = reading.awaited.items;
	thread->awaited.count = r == 0 ? reading.awaited.count : 0;
	return r;
}
