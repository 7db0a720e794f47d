#include "probe/libc/libc_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "libc_record.h"
#include "model/process.h"

struct libc_ring {
	struct event_queue *queue;
	struct ring_buffer *buffer;
	pthread_mutex_t lock;
	pthread_t thread;
	int records_fd;
	int lost_fd;
	int stop_fd;
	uint64_t lost;
	int room; /* how many more records this drain may take */
};

/* A drain takes at most one full ring of records. A faster producer would otherwise
 * keep it going for ever. */
enum {
	MOST_IN_A_DRAIN = LIBC_RING_BYTES / sizeof(struct libc_record)
};

static void push_from(struct libc_ring *ring, const struct libc_thread *thread, struct event event,
                      const struct stack_capture *capture)
{
	char program[sizeof(thread->program) + 1] = {};

	event.program = memcpy(program, thread->program, sizeof(thread->program));
	event.pid = thread->pid;
	event.tid = thread->tid;
	event.process_start = start_time_round(thread->start);
	event.execs = thread->execs;
	event_queue_push(ring->queue, &event, capture);
}

static void push_exit(struct libc_ring *ring, const struct libc_exit_record *record)
{
	int status = (int)record->status;

	push_from(ring, &record->thread,
	          (struct event){EVENT_PROCESS_EXIT, (nsec_t)record->time, .signal = WTERMSIG(status),
	                         .exit_status = WEXITSTATUS(status)},
	          NULL);
}

static void push_event(struct libc_ring *ring, const struct libc_record *record, enum event_kind kind,
                       struct libc_reading reading)
{
	struct stack_capture capture = {.registers.known = ALL_REGISTERS,
	                                .bytes = record->stack,
	                                .size = MIN(record->stack_size, sizeof(record->stack))};

	memcpy(capture.registers.value, record->registers, sizeof(capture.registers.value));
	if (kind == EVENT_FORK_LOCK)
		capture.shown_address = record->lock_site;
	push_from(ring, &record->thread,
	          (struct event){kind, (nsec_t)reading.time, .flag = reading.flag,
	                         .lock_word = reading.lock_word, .skipped = reading.skipped},
	          &capture);
}

static int on_record(void *context, void *bytes, size_t size)
{
	static const enum event_kind kinds[LIBC_SITES] = {EVENT_MALLOC_INIT, EVENT_FORK_LOCK,
	                                                  EVENT_FORK_UNLOCK, EVENT_FORK_UNLOCK_CHILD};
	const struct libc_record *record = bytes;
	struct libc_ring *ring = context;

	if (size == sizeof(struct libc_exit_record)) {
		push_exit(ring, bytes);
	} else {
		if (record->lock.time)
			push_event(ring, record, EVENT_FORK_LOCK, record->lock);
		push_event(ring, record, kinds[record->site], record->reading);
	}
	return --ring->room > 0 ? 0 : -EAGAIN;
}

void libc_ring_drain(struct libc_ring *ring)
{
	uint64_t lost;

	pthread_mutex_lock(&ring->lock);
	ring->room = MOST_IN_A_DRAIN;
	ring_buffer__consume(ring->buffer);
	if (bpf_map_lookup_elem(ring->lost_fd, &(uint32_t){0}, &lost) == 0) {
		event_queue_count_lost(ring->queue, lost - ring->lost);
		ring->lost = lost;
	}
	pthread_mutex_unlock(&ring->lock);
}

static void *run(void *argument)
{
	struct libc_ring *ring = argument;
	struct pollfd waits[] = {{ring->stop_fd, POLLIN, 0}, {ring->records_fd, POLLIN, 0}};

	while (!waits[0].revents)
		if (poll(waits, ARRAY_SIZE(waits), -1) > 0)
			libc_ring_drain(ring);
	return NULL;
}

int libc_ring_open(struct event_queue *queue, int records_fd, int lost_fd, struct libc_ring **ret)
{
	struct libc_ring *ring = must(malloc(sizeof(*ring)));
	int r;

	*ring = (struct libc_ring){.queue = queue,
	                           .lock = PTHREAD_MUTEX_INITIALIZER,
	                           .records_fd = records_fd,
	                           .lost_fd = lost_fd,
	                           .stop_fd = eventfd(0, EFD_CLOEXEC)};
	ring->buffer = ring->stop_fd < 0 ? NULL : ring_buffer__new(records_fd, on_record, ring, NULL);
	r = ring->buffer ? -pthread_create(&ring->thread, NULL, run, ring) : -errno;
	if (r < 0)
		libc_ring_close(ring);
	else
		*ret = ring;
	return r;
}

void libc_ring_close(struct libc_ring *ring)
{
	if (ring->thread) {
		eventfd_write(ring->stop_fd, 1);
		pthread_join(ring->thread, NULL);
	}
	ring_buffer__free(ring->buffer);
	closep(&ring->stop_fd);
	free(ring);
}
