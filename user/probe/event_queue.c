#include "probe/event_queue.h"

#include <pthread.h>
#include <sys/eventfd.h>

enum {
	MOST_BYTES = 8 << 20
};

struct inbox {
	pthread_mutex_t lock;
	int bell;
	size_t bytes;
	struct mail mail;
};

struct inbox *inbox_new(void)
{
	struct inbox *inbox = must(calloc(1, sizeof(*inbox)));

	pthread_mutex_init(&inbox->lock, NULL);
	inbox->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return inbox;
}

void inbox_free(struct inbox *inbox)
{
	arena_free(&inbox->mail.arena);
	closep(&inbox->bell);
	free(inbox);
}

int inbox_fd(const struct inbox *inbox)
{
	return inbox->bell;
}

static void ring_if_empty(struct inbox *inbox)
{
	if (!inbox->mail.letters.count && !inbox->mail.lost)
		eventfd_write(inbox->bell, 1);
}

void inbox_post(struct inbox *inbox, const struct event *event, const struct stack_capture *capture)
{
	struct letter letter = {.capture = capture ? *capture : (struct stack_capture){}};
	struct mail *mail = &inbox->mail;

	pthread_mutex_lock(&inbox->lock);
	ring_if_empty(inbox);
	if (inbox->bytes < MOST_BYTES) {
		letter.event = event_copy(&mail->arena, event);
		letter.capture.bytes = arena_copy(&mail->arena, letter.capture.bytes, letter.capture.size);
		vec_push(&mail->arena, &mail->letters, letter);
		inbox->bytes += 3 * sizeof(letter) + letter.capture.size;
	} else {
		mail->lost++;
	}
	pthread_mutex_unlock(&inbox->lock);
}

void inbox_count_lost(struct inbox *inbox, uint64_t count)
{
	if (!count)
		return;
	pthread_mutex_lock(&inbox->lock);
	ring_if_empty(inbox);
	inbox->mail.lost += count;
	pthread_mutex_unlock(&inbox->lock);
}

struct mail inbox_take(struct inbox *inbox)
{
	eventfd_t rings;
	struct mail mail;

	pthread_mutex_lock(&inbox->lock);
	eventfd_read(inbox->bell, &rings);
	mail = inbox->mail;
	inbox->mail = (struct mail){};
	inbox->bytes = 0;
	pthread_mutex_unlock(&inbox->lock);
	return mail;
}
