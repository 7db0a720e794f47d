/* Waits for any of several descriptors to become ready: poll(), select() and epoll. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/select.h>

#include "base/text.h"
#include "collect/collect.h"
#include "collect/waits/awaited.h"
#include "target/live/descriptor_peek.h"
#include "target/live/live.h"
#include "target/live/proc_text.h"

enum {
	LOWEST_ADDRESS = 4096
};

/* With no descriptor at all, only a signal or the timeout ends the wait. The count is unsigned, since a
 * seccomp supervisor can keep a thread asleep in a call whose count is negative. */
static void set_descriptors(struct wait *wait, enum wait_kind kind, uint64_t array, uint32_t count,
                            uint32_t most)
{
	wait->kind = !count ? WAIT_SIGNAL : count <= most ? kind : WAIT_EVENTS;
	if (!count)
		return;
	wait->fd_set.array = array;
	wait->fd_set.count = (int)count;
}

static void set_milliseconds(struct wait *wait, int timeout)
{
	if (timeout >= 0)
		wait->deadline = (struct deadline){DEADLINE_LENGTH, .length = timeout * MSEC};
}

static void decode_poll(const struct syscall *call, struct wait *wait)
{
	set_descriptors(wait, WAIT_POLL, call->arguments[0], call->arguments[1], MOST_POLLED);
	if (call->id == SYSCALL_ppoll)
		wait_set_deadline(wait, DEADLINE_TIMESPEC, call->arguments[2]);
	else
		set_milliseconds(wait, (int)call->arguments[2]);
}

/* After a thread is stopped and continued, every timed wait resumes in restart_syscall, with the original
 * call's arguments. So does poll() with no timeout. Only the arguments tell poll() from the other calls: a
 * sleep has a clock's number first or an address second, and a futex wait has its operation second. */
static void decode_restart(const struct syscall *call, struct wait *wait)
{
	uint64_t count = call->arguments[1], operation = count & FUTEX_CMD_MASK;

	if (call->arguments[0] >= LOWEST_ADDRESS && call->arguments[0] <= INT64_MAX &&
	    count < LOWEST_ADDRESS && operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		decode_poll(call, wait);
	else
		wait->deadline.form = DEADLINE_UNKNOWN;
}

static void decode_select(const struct syscall *call, struct wait *wait)
{
	set_descriptors(wait, WAIT_SELECT, 0, call->arguments[0], FD_SETSIZE);
	wait_set_deadline(wait, call->id == SYSCALL_select ? DEADLINE_TIMEVAL : DEADLINE_TIMESPEC,
	                  call->arguments[4]);
}

static void decode_epoll(const struct syscall *call, struct wait *wait)
{
	wait->kind = WAIT_EPOLL;
	wait->fd = (int)call->arguments[0];
	if (call->id == SYSCALL_epoll_pwait2)
		wait_set_deadline(wait, DEADLINE_TIMESPEC, call->arguments[3]);
	else
		set_milliseconds(wait, (int)call->arguments[3]);
}

static int list_polled(struct arena *arena, struct awaited_list *list)
{
	struct pollfd polled[MOST_AWAITED];
	size_t count = MIN((uint32_t)list->wait.fd_set.count, ARRAY_SIZE(polled));
	int r = live_peek(list->tid, list->wait.fd_set.array, polled, count * sizeof(*polled));

	for (size_t i = 0; r == 0 && i < count; i++)
		awaited_add(arena, list, polled[i].fd, polled[i].events);
	return r;
}

static int list_selected(struct arena *arena, struct awaited_list *list)
{
	static const unsigned events_of_set[] = {POLLIN, POLLOUT, POLLPRI};
	fd_set sets[ARRAY_SIZE(events_of_set)] = {};
	int count = (int)MIN((uint32_t)list->wait.fd_set.count, FD_SETSIZE), r = 0;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(sets); i++)
		if (list->call.arguments[1 + i])
			r = live_peek(list->tid, list->call.arguments[1 + i], &sets[i], howmany(count, NBBY));
	for (int fd = 0; r == 0 && fd < count; fd++) {
		unsigned events = 0;

		for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
			events |= FD_ISSET(fd, &sets[i]) ? events_of_set[i] : 0;
		if (events)
			awaited_add(arena, list, fd, events);
	}
	return r;
}

/* "tfd: 5 events: 19 data: 0 pos:0 ino:1f4 sdev:e"; before Linux 4.13 it ends after the data. */
static int list_epolled(struct arena *arena, struct awaited_list *list)
{
	cleanup(arena_free) struct arena scratch = {};
	const char *info;
	int r = descriptor_peek_info(&scratch, list->tid, list->wait.fd, &info);

	for (const char *line = info;
	     r == 0 && !awaited_is_full(list) && (line = proc_field(line, "tfd:"));) {
		const char *entry = arena_strndup(&scratch, line, strcspn(line, "\n"));

		list->inodes[list->awaited.count] =
			strtoull(text_after(strstr(entry, "ino:"), "ino:") ?: "", NULL, 16);
		awaited_add(arena, list, (int)strtol(entry, NULL, 10),
		            strtoul(text_after(strstr(entry, "events:"), "events:") ?: "", NULL, 16));
	}
	return r;
}

static int read_polled(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_polled});
}

static int read_selected(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_selected});
}

static int read_epolled(struct process_reader *reader, struct thread *thread)
{
	return awaited_read(reader, thread, (struct awaited_list){.list = list_epolled});
}

static int read_events(struct process_reader *reader, struct thread *thread)
{
	if (!reader->collector->snapshot->explains)
		return 0;
	return thread->wait.fd_set.array ? read_polled(reader, thread) : read_selected(reader, thread);
}

const struct wait_reader events_reader = {.read_awaited = read_events};

const struct wait_reader poll_reader = {DECODERS({SYSCALL_poll, decode_poll}, {SYSCALL_ppoll, decode_poll},
                                                 {SYSCALL_restart_syscall, decode_restart}),
                                        read_polled};

const struct wait_reader select_reader = {
	DECODERS({SYSCALL_select, decode_select}, {SYSCALL_pselect6, decode_select}), read_selected};

const struct wait_reader epoll_reader = {DECODERS({SYSCALL_epoll_wait, decode_epoll},
                                                  {SYSCALL_epoll_pwait, decode_epoll},
                                                  {SYSCALL_epoll_pwait2, decode_epoll}),
                                         read_epolled};
