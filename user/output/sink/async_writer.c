#include "output/sink/async_writer.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/queue.h>

#include "base/clock.h"

enum {
	QUEUE_LIMIT = 4 << 20,
	WRITER_STACK = 256 * 1024
};

struct message {
	STAILQ_ENTRY(message) next;
	struct outlet_losses stake;
	size_t size;
	char bytes[];
};

struct outlet {
	int (*deliver)(const char *bytes, size_t size);
	int fd;
	bool mid_line; /* a write failed part of the way */
	pthread_t thread;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	STAILQ_HEAD(, message) queue;
	size_t queued_bytes;
	struct message *writing;
	struct outlet_losses losses;
	bool has_thread;
	bool closing;
	bool abandoned; /* the thread is stuck in a write, and frees the outlet if it ever returns */
};

void outlet_losses_add(struct outlet_losses *sum, struct outlet_losses more)
{
	sum->count += more.count;
	sum->vital |= more.vital;
	sum->error = more.error ?: sum->error;
}

static void lose(struct outlet *outlet, struct outlet_losses stake, int error)
{
	stake.error = error;
	outlet_losses_add(&outlet->losses, stake);
}

static int write_fully(struct outlet *outlet, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(outlet->fd, bytes, size));

		if (written < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){outlet->fd, POLLOUT, 0}, 1, -1);
			continue;
		}
		if (written <= 0)
			return written ? -errno : -EIO;
		outlet->mid_line = bytes[written - 1] != '\n';
		bytes += written;
		size -= written;
	}
	return 0;
}

static int write_message(struct outlet *outlet, const char *bytes, size_t size)
{
	int r;

	if (outlet->deliver)
		return outlet->deliver(bytes, size);
	/* Otherwise the stump of a record would spoil the next one too. */
	r = outlet->mid_line ? write_fully(outlet, "\n", 1) : 0;
	return r < 0 ? r : write_fully(outlet, bytes, size);
}

static struct message *dequeue(struct outlet *outlet)
{
	struct message *message = STAILQ_FIRST(&outlet->queue);

	if (message) {
		STAILQ_REMOVE_HEAD(&outlet->queue, next);
		outlet->queued_bytes -= sizeof(*message) + message->size;
	}
	return message;
}

static void *write_queue(void *argument)
{
	struct outlet *outlet = argument;
	bool abandoned;
	int r;

	pthread_mutex_lock(&outlet->lock);
	while (!outlet->closing) {
		struct message *message = outlet->writing = dequeue(outlet);

		if (!message) {
			pthread_cond_wait(&outlet->changed, &outlet->lock);
			continue;
		}
		pthread_mutex_unlock(&outlet->lock);
		r = write_message(outlet, message->bytes, message->size);
		pthread_mutex_lock(&outlet->lock);
		if (r < 0)
			lose(outlet, message->stake, r);
		free(take(outlet->writing));
		pthread_cond_broadcast(&outlet->changed);
	}
	abandoned = outlet->abandoned;
	pthread_mutex_unlock(&outlet->lock);
	if (abandoned)
		free(outlet);
	return NULL;
}

/* With every signal blocked, the thread takes none from the main loop, and SIGPIPE becomes EPIPE. */
static bool start_thread(struct outlet *outlet)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WRITER_STACK);
	pthread_attr_setsigmask_np(&attributes, &all);
	outlet->has_thread = pthread_create(&outlet->thread, &attributes, write_queue, outlet) == 0;
	pthread_attr_destroy(&attributes);
	return outlet->has_thread;
}

struct outlet *outlet_for_fd(int fd)
{
	struct outlet *outlet = must(malloc(sizeof(*outlet)));

	*outlet = (struct outlet){
		.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
	STAILQ_INIT(&outlet->queue);
	return outlet;
}

struct outlet *outlet_for_function(int (*deliver)(const char *bytes, size_t size))
{
	struct outlet *outlet = outlet_for_fd(-1);

	outlet->deliver = deliver;
	return outlet;
}

static void drop_queue(struct outlet *outlet)
{
	for (struct message *message; (message = dequeue(outlet)); free(message))
		lose(outlet, message->stake, -ENOBUFS);
	if (outlet->writing) {
		lose(outlet, outlet->writing->stake, -ENOBUFS);
		outlet->writing->stake = (struct outlet_losses){};
	}
}

void outlet_free(struct outlet *outlet)
{
	pthread_t thread;
	bool abandoned;

	if (!outlet)
		return;
	pthread_mutex_lock(&outlet->lock);
	drop_queue(outlet);
	thread = outlet->thread;
	outlet->closing = true;
	abandoned = outlet->abandoned = outlet->writing != NULL;
	pthread_cond_broadcast(&outlet->changed);
	pthread_mutex_unlock(&outlet->lock);
	if (abandoned) {
		pthread_detach(thread);
		return;
	}
	if (outlet->has_thread)
		pthread_join(thread, NULL);
	free(outlet);
}

void outlet_send(struct outlet *outlet, const char *bytes, size_t size, struct outlet_losses stake)
{
	/* With no thread to be had, a reader that stalls holds us up. That is better than saying nothing. */
	if (!outlet->has_thread && !start_thread(outlet)) {
		int r = write_message(outlet, bytes, size);

		if (r < 0)
			lose(outlet, stake, r);
		return;
	}
	pthread_mutex_lock(&outlet->lock);
	if (outlet->queued_bytes >= (stake.vital ? QUEUE_LIMIT : QUEUE_LIMIT / 2)) {
		lose(outlet, stake, -ENOBUFS);
	} else {
		struct message *message = must(malloc(sizeof(*message) + size));

		*message = (struct message){.stake = stake, .size = size};
		memcpy(message->bytes, bytes, size);
		STAILQ_INSERT_TAIL(&outlet->queue, message, next);
		outlet->queued_bytes += sizeof(*message) + size;
		pthread_cond_broadcast(&outlet->changed);
	}
	pthread_mutex_unlock(&outlet->lock);
}

static bool has_work(const struct outlet *outlet)
{
	return outlet->writing || !STAILQ_EMPTY(&outlet->queue);
}

void outlet_drain(struct outlet *outlet, nsec_t patience)
{
	nsec_t end = clock_now() + patience;
	struct timespec deadline = {end / SECOND, end % SECOND};
	int r = 0;

	pthread_mutex_lock(&outlet->lock);
	while (has_work(outlet) && r == 0)
		r = patience ? pthread_cond_clockwait(&outlet->changed, &outlet->lock, CLOCK_MONOTONIC,
		                                      &deadline)
		             : pthread_cond_wait(&outlet->changed, &outlet->lock);
	drop_queue(outlet);
	pthread_mutex_unlock(&outlet->lock);
}

bool outlet_is_idle(struct outlet *outlet)
{
	bool idle;

	pthread_mutex_lock(&outlet->lock);
	idle = !has_work(outlet);
	pthread_mutex_unlock(&outlet->lock);
	return idle;
}

struct outlet_losses outlet_take_losses(struct outlet *outlet)
{
	struct outlet_losses losses;

	pthread_mutex_lock(&outlet->lock);
	losses = outlet->losses;
	outlet->losses = (struct outlet_losses){};
	pthread_mutex_unlock(&outlet->lock);
	return losses;
}
