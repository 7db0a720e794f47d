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
	struct write_losses if_lost;
	size_t size;
	char bytes[];
};

struct async_writer {
	int (*deliver)(const char *bytes, size_t size);
	int fd;
	bool mid_line; /* the last write stopped in the middle of a line */
	pthread_t thread;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	STAILQ_HEAD(, message) queue;
	size_t queued_bytes;
	struct message *writing;
	struct write_losses losses;
	bool has_thread;
	bool closing;
	bool abandoned; /* the thread is stuck in a write, and frees the writer if it ever returns */
};

void write_losses_add(struct write_losses *sum, struct write_losses more)
{
	sum->count += more.count;
	sum->vital |= more.vital;
	sum->error = more.error ?: sum->error;
}

static void lose(struct async_writer *writer, struct write_losses if_lost, int error)
{
	if_lost.error = error;
	write_losses_add(&writer->losses, if_lost);
}

static int write_fully(struct async_writer *writer, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(writer->fd, bytes, size));

		if (written < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){writer->fd, POLLOUT, 0}, 1, -1);
			continue;
		}
		if (written <= 0)
			return written ? -errno : -EIO;
		writer->mid_line = bytes[written - 1] != '\n';
		bytes += written;
		size -= written;
	}
	return 0;
}

static int write_message(struct async_writer *writer, const char *bytes, size_t size)
{
	int r;

	if (writer->deliver)
		return writer->deliver(bytes, size);
	/* End a partly written line first, or it would corrupt the next record too. */
	r = writer->mid_line ? write_fully(writer, "\n", 1) : 0;
	return r < 0 ? r : write_fully(writer, bytes, size);
}

static struct message *dequeue(struct async_writer *writer)
{
	struct message *message = STAILQ_FIRST(&writer->queue);

	if (message) {
		STAILQ_REMOVE_HEAD(&writer->queue, next);
		writer->queued_bytes -= sizeof(*message) + message->size;
	}
	return message;
}

static void *write_queue(void *argument)
{
	struct async_writer *writer = argument;
	bool abandoned;
	int r;

	pthread_mutex_lock(&writer->lock);
	while (!writer->closing) {
		struct message *message = writer->writing = dequeue(writer);

		if (!message) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		pthread_mutex_unlock(&writer->lock);
		r = write_message(writer, message->bytes, message->size);
		pthread_mutex_lock(&writer->lock);
		if (r < 0)
			lose(writer, message->if_lost, r);
		free(take(writer->writing));
		pthread_cond_broadcast(&writer->changed);
	}
	abandoned = writer->abandoned;
	pthread_mutex_unlock(&writer->lock);
	if (abandoned)
		free(writer);
	return NULL;
}

/* The thread blocks every signal, so that it takes none from the main loop, and SIGPIPE becomes EPIPE. */
static bool start_thread(struct async_writer *writer)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WRITER_STACK);
	pthread_attr_setsigmask_np(&attributes, &all);
	writer->has_thread = pthread_create(&writer->thread, &attributes, write_queue, writer) == 0;
	pthread_attr_destroy(&attributes);
	return writer->has_thread;
}

struct async_writer *async_writer_for_fd(int fd)
{
	struct async_writer *writer = must(malloc(sizeof(*writer)));

	*writer = (struct async_writer){
		.fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
	STAILQ_INIT(&writer->queue);
	return writer;
}

struct async_writer *async_writer_for_function(int (*deliver)(const char *bytes, size_t size))
{
	struct async_writer *writer = async_writer_for_fd(-1);

	writer->deliver = deliver;
	return writer;
}

static void drop_queue(struct async_writer *writer)
{
	for (struct message *message; (message = dequeue(writer)); free(message))
		lose(writer, message->if_lost, -ENOBUFS);
	if (writer->writing) {
		lose(writer, writer->writing->if_lost, -ENOBUFS);
		writer->writing->if_lost = (struct write_losses){};
	}
}

void async_writer_free(struct async_writer *writer)
{
	pthread_t thread;
	bool abandoned;

	if (!writer)
		return;
	pthread_mutex_lock(&writer->lock);
	drop_queue(writer);
	thread = writer->thread;
	writer->closing = true;
	abandoned = writer->abandoned = writer->writing != NULL;
	pthread_cond_broadcast(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	if (abandoned) {
		pthread_detach(thread);
		return;
	}
	if (writer->has_thread)
		pthread_join(thread, NULL);
	free(writer);
}

void async_writer_send(struct async_writer *writer, const char *bytes, size_t size,
                       struct write_losses if_lost)
{
	/* If no thread can be started, write directly. A stalled reader then blocks us, but that is
	 * better than no output. */
	if (!writer->has_thread && !start_thread(writer)) {
		int r = write_message(writer, bytes, size);

		if (r < 0)
			lose(writer, if_lost, r);
		return;
	}
	pthread_mutex_lock(&writer->lock);
	if (writer->queued_bytes >= (if_lost.vital ? QUEUE_LIMIT : QUEUE_LIMIT / 2)) {
		lose(writer, if_lost, -ENOBUFS);
	} else {
		struct message *message = must(malloc(sizeof(*message) + size));

		*message = (struct message){.if_lost = if_lost, .size = size};
		memcpy(message->bytes, bytes, size);
		STAILQ_INSERT_TAIL(&writer->queue, message, next);
		writer->queued_bytes += sizeof(*message) + size;
		pthread_cond_broadcast(&writer->changed);
	}
	pthread_mutex_unlock(&writer->lock);
}

static bool has_work(const struct async_writer *writer)
{
	return writer->writing || !STAILQ_EMPTY(&writer->queue);
}

void async_writer_drain(struct async_writer *writer, nsec_t patience)
{
	nsec_t end = clock_now() + patience;
	struct timespec deadline = {end / SECOND, end % SECOND};
	int r = 0;

	pthread_mutex_lock(&writer->lock);
	while (has_work(writer) && r == 0)
		r = patience ? pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC,
		                                      &deadline)
		             : pthread_cond_wait(&writer->changed, &writer->lock);
	drop_queue(writer);
	pthread_mutex_unlock(&writer->lock);
}

bool async_writer_is_idle(struct async_writer *writer)
{
	bool idle;

	pthread_mutex_lock(&writer->lock);
	idle = !has_work(writer);
	pthread_mutex_unlock(&writer->lock);
	return idle;
}

struct write_losses async_writer_take_losses(struct async_writer *writer)
{
	struct write_losses losses;

	pthread_mutex_lock(&writer->lock);
	losses = writer->losses;
	writer->losses = (struct write_losses){};
	pthread_mutex_unlock(&writer->lock);
	return losses;
}
