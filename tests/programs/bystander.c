/* usage: bystander SHAPE [heartbeat|chatty|pool]
 * A hang, or a healthy program that looks like one, with threads that have no part in it: a heartbeat, one
 * that also reads and writes, or an idle pool. Each shape is a function below. */
#include "program.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
	HOUR = 3600,
	BEAT = 50000
};

static int down[2], up[2], pair[2];
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static int accounts, journal; /* locks that are a bare futex, as Rust's are */

static NAMED void *beat(void *is_chatty)
{
	int fd = open("/dev/zero", O_RDWR);

	pthread_setname_np(pthread_self(), "extra");
	for (char byte = 0; !is_chatty || (read(fd, &byte, 1) == 1 && write(fd, &byte, 1) == 1);)
		usleep(BEAT);
	return NULL;
}

static NAMED void *wait_for_work(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_setname_np(pthread_self(), "extra");
	pthread_mutex_lock(&mutex);
	while (!pthread_cond_wait(&work, &mutex))
		continue;
	return unused;
}

static const char *company = "";

static NAMED void add_bystanders(void)
{
	if (!strcmp(company, "heartbeat") || !strcmp(company, "chatty"))
		start_thread(beat, *company == 'c' ? "" : NULL);
	for (int i = 0; i < 3 && !strcmp(company, "pool"); i++)
		start_thread(wait_for_work, NULL);
}

static NAMED void lock_word(int *word)
{
	if (__sync_bool_compare_and_swap(word, 0, 1))
		return;
	while (__sync_lock_test_and_set(word, 2))
		syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, 2, NULL, NULL, FUTEX_BITSET_MATCH_ANY);
}

static NAMED void unlock_word(int *word)
{
	if (__sync_lock_test_and_set(word, 0) == 2)
		syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

/* Both processes keep only their own ends. */
static void start_child(void (*run)(void))
{
	must(!pipe(down) && !pipe(up) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	if (in_new_child()) {
		must(!close(down[1]) && !close(up[0]) && !close(pair[0]));
		run();
		_exit(0);
	}
	must(!close(down[0]) && !close(up[1]) && !close(pair[1]));
	add_bystanders();
}

static void write_output(void)
{
	fill_pipe(up[1]);
}

static void write_output_in_company(void)
{
	add_bystanders();
	fill_pipe(up[1]);
}

static void read_input(void)
{
	drain_pipe(down[0]);
}

static void *reap_child(void *unused)
{
	reap();
	return unused;
}

static void *read_output(void *unused)
{
	drain_pipe(up[0]);
	return unused;
}

static void *receive(void *fd)
{
	char byte;

	while (recv(*(int *)fd, &byte, 1, 0) > 0)
		continue;
	return NULL;
}

static void send_all(int fd)
{
	static const char block[4096];

	while (send(fd, block, sizeof(block), 0) > 0)
		continue;
}

/* The hangs. */

static void unread(void)
{
	start_child(write_output_in_company);
	reap();
}

static void unread_after_a_line(void)
{
	char line[80];

	start_child(write_output);
	must(read(up[0], line, sizeof(line)) > 0);
	reap();
}

static void unread_by_worker(void)
{
	start_child(write_output);
	start_thread(reap_child, NULL);
	beat(NULL);
}

static void unclosed(void)
{
	start_child(read_input);
	reap();
}

static void both_read(void)
{
	struct epoll_event event = {.events = EPOLLIN};
	int poller = epoll_create1(0);

	start_child(read_input);
	must(write(down[1], "?", 1) == 1 && !epoll_ctl(poller, EPOLL_CTL_ADD, up[0], &event));
	epoll_wait(poller, &event, 1, -1);
}

static void child_sends(void)
{
	add_bystanders();
	send_all(pair[1]);
}

static void both_send(void)
{
	start_child(child_sends);
	send_all(pair[0]);
}

static void child_receives(void)
{
	receive(&pair[1]);
}

static void both_receive(void)
{
	start_child(child_receives);
	receive(&pair[0]);
}

static void lock_file(void)
{
	must(!flock(open("lock", O_RDWR | O_CREAT, 0600), LOCK_EX));
}

static void helper_relocks(void)
{
	lock_file();
	start_child(lock_file);
	reap();
}

static NAMED void *pay(void *unused)
{
	lock_word(&accounts);
	meet();
	lock_word(&journal);
	unlock_word(&journal);
	unlock_word(&accounts);
	return unused;
}

static NAMED void *audit(void *unused)
{
	lock_word(&journal);
	meet();
	lock_word(&accounts);
	unlock_word(&accounts);
	unlock_word(&journal);
	return unused;
}

static void crossed_words(void)
{
	add_bystanders();
	start_thread(audit, NULL);
	pthread_join(start_thread(pay, NULL), NULL);
}

static NAMED void *update(void *unused)
{
	pthread_rwlock_wrlock(&table);
	pthread_rwlock_unlock(&table);
	return unused;
}

static NAMED void *upgrade_lock(void *unused)
{
	pthread_rwlock_rdlock(&table);
	return update(unused);
}

static void upgrade(void)
{
	add_bystanders();
	pthread_join(start_thread(upgrade_lock, NULL), NULL);
}

static void on_profile(int signal)
{
	update(&signal);
}

static NAMED void wait_for_a_writer(void)
{
	start_thread(update, NULL);
	while (!(*(volatile unsigned *)&table & 2) && !((volatile unsigned *)&table)[5])
		usleep(200);
}

static void upgrade_in_handler(void)
{
	add_bystanders();
	signal(SIGPROF, on_profile);
	pthread_rwlock_rdlock(&table);
	wait_for_a_writer();
	raise(SIGPROF);
}

static NAMED void read_twice(void)
{
	table = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	add_bystanders();
	pthread_rwlock_rdlock(&table);
	wait_for_a_writer();
	must(!pthread_rwlock_rdlock(&table));
}

/* The healthy programs. */

static void coprocess(void)
{
	start_child(read_input);
	start_thread(read_output, NULL);
	sleep(HOUR);
}

/* The pause stands for a preemption by the reader that the write has woken. */
static void *feed(void *unused)
{
	while (write(down[1], "?", 1) == 1 && !usleep(BEAT / 10))
		sleep(HOUR);
	return unused;
}

static void fed_coprocess(void)
{
	start_child(read_input);
	start_thread(feed, NULL);
	read_output(NULL);
}

static void *relay(void *unused)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	must(!bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) &&
	     !listen(listener, 1));
	must(accept(listener, NULL, NULL) >= 0);
	return feed(unused);
}

static void serving_coprocess(void)
{
	start_child(read_input);
	start_thread(relay, NULL);
	reap();
}

static void child_has_reader(void)
{
	start_thread(receive, &pair[1]);
	sleep(HOUR);
}

static void connection(void)
{
	start_child(child_has_reader);
	start_thread(receive, &pair[0]);
	sleep(HOUR);
}

static void *consume(void *fd)
{
	char line[80];

	while (fd == pair ? recv(pair[0], line, sizeof(line), 0) > 0 : read(up[0], line, sizeof(line)) > 0)
		sleep(HOUR);
	return NULL;
}

static void slow_consumer(void)
{
	start_child(write_output);
	start_thread(consume, up);
	reap();
}

static void slow_receiver(void)
{
	start_child(child_sends);
	start_thread(consume, pair);
	reap();
}

static NAMED void begin_reading(void)
{
	must(!pthread_rwlock_rdlock(&table));
}

static NAMED void *read_slowly(void *unused)
{
	begin_reading();
	meet();
	while (!usleep(BEAT))
		continue;
	return unused;
}

static void slow_reader(void)
{
	add_bystanders();
	start_thread(read_slowly, NULL);
	meet();
	update(NULL);
}

static NAMED void *take_both(void *unused)
{
	lock_word(&accounts);
	lock_word(&journal);
	unlock_word(&journal);
	unlock_word(&accounts);
	return unused;
}

static NAMED void convoy(void)
{
	add_bystanders();
	lock_word(&journal);
	start_thread(take_both, NULL);
	start_thread(take_both, NULL);
	sleep(HOUR);
	unlock_word(&journal);
}

static NAMED void *take_one(void *word)
{
	lock_word(word);
	return NULL;
}

static NAMED void busy_holder(void)
{
	add_bystanders();
	lock_word(&accounts);
	lock_word(&journal);
	start_thread(take_one, &accounts);
	start_thread(take_one, &journal);
	must(nice(19) > 0);
	for (;;)
		continue;
}

/* Rust's usual pool: one idle worker holds the queue's lock while it waits for a task, and the others wait
 * for the lock. */
static NAMED void *take_task(void *word)
{
	lock_word(word);
	wait_for_work(NULL);
	unlock_word(word);
	return NULL;
}

static void shared_queue(void)
{
	int *word = calloc(1, sizeof(*word));

	add_bystanders();
	for (int i = 0; i < 3; i++)
		start_thread(take_task, word);
	pthread_exit(NULL);
}

static void initialise(void)
{
	meet();
	sleep(HOUR);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

static NAMED void *initialise_first(void *unused)
{
	must(!pthread_once(&once, initialise));
	return unused;
}

static void slow_initialiser(void)
{
	add_bystanders();
	start_thread(initialise_first, NULL);
	meet();
	must(!pthread_once(&once, initialise));
}

/* A worker that waits on a queue of which it has both ends, as in Python's multiprocessing. */
static void idle_worker(void)
{
	must(!pipe(down));
	if (in_new_child())
		read_input();
	start_thread(wait_for_work, NULL);
	add_bystanders();
	reap();
}

int main(int argc, char **argv)
{
#define SHAPE(name)         \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(unread),
		SHAPE(unread_after_a_line),
		SHAPE(unread_by_worker),
		SHAPE(unclosed),
		SHAPE(both_read),
		SHAPE(both_send),
		SHAPE(both_receive),
		SHAPE(helper_relocks),
		SHAPE(crossed_words),
		SHAPE(upgrade),
		SHAPE(upgrade_in_handler),
		SHAPE(read_twice),
		SHAPE(coprocess),
		SHAPE(fed_coprocess),
		SHAPE(serving_coprocess),
		SHAPE(connection),
		SHAPE(slow_consumer),
		SHAPE(slow_receiver),
		SHAPE(slow_reader),
		SHAPE(convoy),
		SHAPE(busy_holder),
		SHAPE(shared_queue),
		SHAPE(slow_initialiser),
		SHAPE(idle_worker),
	};

	company = argc > 2 ? argv[2] : "";
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		if (mode_is(argv, shapes[i].name))
			shapes[i].run();
	return EXIT_BROKEN;
}
