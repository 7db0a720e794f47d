#include "probe/event_queue.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum {
	MOST_BYTES = 8 << 20
};

struct event_queue {
	pthread_mutex_t lock;
	int wake_fd;
	size_t bytes;
	struct event_batch batch;
};

struct event_queue *event_queue_new(void)
{
	struct event_queue *queue = must(calloc(1, sizeof(*queue)));

	pthread_mutex_init(&queue->lock, NULL);
	queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return queue;
}

void event_queue_free(struct event_queue *queue)
{
	arena_free(&queue->batch.arena);
	closep(&queue->wake_fd);
	free(queue);
}

int event_queue_fd(const struct event_queue *queue)
{
	return queue->wake_fd;
}

static void wake_if_empty(struct event_queue *queue)
{
	if (!queue->batch.events.count && !queue->batch.lost)
		eventfd_write(queue->wake_fd, 1);
}

void event_queue_push(struct event_queue *queue, const struct event *event,
                      const struct stack_capture *capture)
{
	struct queued_event queued = {.capture = capture ? *capture : (struct stack_capture){}};
	struct event_batch *batch = &queue->batch;

	pthread_mutex_lock(&queue->lock);
	wake_if_empty(queue);
	if (queue->bytes < MOST_BYTES) {
		queued.event = event_copy(&batch->arena, event);
		queued.capture.bytes = arena_copy(&batch->arena, queued.capture.bytes, queued.capture.size);
		vec_push(&batch->arena, &batch->events, queued);
		queue->bytes += 3 * sizeof(queued) + queued.capture.size;
	} else {
		batch->lost++;
	}
	pthread_mutex_unlock(&queue->lock);
}

void event_queue_count_lost(struct event_queue *queue, uint64_t count)
{
	if (!count)
		return;
	pthread_mutex_lock(&queue->lock);
	wake_if_empty(queue);
	queue->batch.lost += count;
	pthread_mutex_unlock(&queue->lock);
}

struct event_batch event_queue_take(struct event_queue *queue)
{
	eventfd_t wakeups;
	struct event_batch batch;

	pthread_mutex_lock(&queue->lock);
	eventfd_read(queue->wake_fd, &wakeups);
	batch = queue->batch;
	queue->batch = (struct event_batch){};
	queue->bytes = 0;
	pthread_mutex_unlock(&queue->lock);
	return batch;
}
