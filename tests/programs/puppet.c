/* usage: puppet BOARD NAME:NUMBER,NUMBER... ...
 * Acts out a plan of tests/support/plan.py, which says what each step means. Its processes and threads take
 * what the plan gives them, and then each thread makes one wait. A thread whose wait ends, and any signal
 * handler, lets go of all that its process has. So whoever still waits at the end could not have been freed.
 *
 * BOARD is a file of zeros where each thread shows how far it is. Standard input is the gate. */
#include "passing.h"

#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

enum {
	MOST = 32,
	MOST_STEPS = 256,
	MOST_NUMBERS = 12,
	PIPE_SIZE = 65536,
	HOUR = 3600
};

enum {
	LOCK_FLOCK,
	LOCK_POSIX,
	LOCK_OFD
};

enum {
	KEPT_PRIVATE,
	KEPT_INHERITED,
	KEPT_MAPPED
};

enum channel {
	CHANNEL_PIPE,
	CHANNEL_UNIX,
	CHANNEL_TCP
};

struct step {
	const char *name;
	int count;
	int n[MOST_NUMBERS];
};

static volatile struct {
	int arrivals;
	int gate_is_open; /* set by the test */
	int ticking;      /* a bit for each process */
	struct {
		int pid, tid, is_waiting, has_ended;
	} threads[MOST];
} * board;

static struct step steps[MOST_STEPS];
static int step_count, thread_count, self;
static const char *board_path;
static int ends[MOST], mailboxes[MOST][2], locked[MOST], pids[MOST];
static bool is_full[MOST], restarts[NSIG], jumps[NSIG];
static enum channel channels[MOST];
static int actors; /* threads of this process that have not ended, apart from its bystander */
static sem_t curtain;
static pthread_t threads[MOST];
static pthread_mutex_t mutexes[MOST];
static int waiters[MOST]; /* on each end, in this process */
static __thread bool interrupted;
static __thread sigjmp_buf *way_out;
static __thread int private_end = -1;

#define for_each(step, wanted)                                             \
	for (struct step *step = steps; step < steps + step_count; step++) \
		if (!strcmp(step->name, wanted))
#define IS(call) !strcmp(step->name + strlen("wait-"), call)
#define for_each_own(step, wanted, owner) for_each(step, wanted) if (step->n[0] == (owner))

static void parse(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		struct step *step = &steps[step_count++];

		must(step_count < MOST_STEPS);
		step->name = strsep(&argv[i], ":");
		for (const char *number; (number = strsep(&argv[i], ","));)
			step->n[step->count++] = (int)strtol(number, NULL, 10);
	}
}

static int set_lock(int fd, int kind, int type, int start, bool wait)
{
	struct flock range = {.l_type = type, .l_start = start, .l_len = type == F_UNLCK ? 0 : 2};

	if (kind == LOCK_FLOCK)
		return flock(fd, (type == F_UNLCK   ? LOCK_UN
		                  : type == F_WRLCK ? LOCK_EX
		                                    : LOCK_SH) |
		                         (wait ? 0 : LOCK_NB));
	return fcntl(fd,
	             kind == LOCK_OFD ? (wait ? F_OFD_SETLKW : F_OFD_SETLK)
	             : wait           ? F_SETLKW
	                              : F_SETLK,
	             &range);
}

static int open_file(int number)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s.%d", board_path, number);
	return open(path, O_RDWR | O_CREAT, 0600);
}

/* To drain a TCP connection would free its sender only after a delayed ACK, so it is reset instead. */
static void serve_socket(int fd, int end)
{
	static char bytes[PIPE_SIZE];

	if (end % 2)
		send(fd, bytes, MOST, MSG_DONTWAIT);
	else if (channels[end / 2] == CHANNEL_TCP)
		(void)connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
	else
		recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);
}

/* Feeds or drains a pipe's end, or with end -1 unlocks a file; then closes it. */
static void let_go(int fd, int end)
{
	static char bytes[PIPE_SIZE];

	if (fd < 0)
		return;
	for (int kind = LOCK_FLOCK; end < 0 && kind <= LOCK_OFD; kind++)
		set_lock(fd, kind, F_UNLCK, 0, false);
	if (end >= 0 && end % 2 != is_full[end / 2] && channels[end / 2])
		serve_socket(fd, end);
	else if (end >= 0 && end % 2 != is_full[end / 2])
		vmsplice(fd, &(struct iovec){bytes, end % 2 ? MOST : sizeof(bytes)}, 1, SPLICE_F_NONBLOCK);
	close(fd);
}

static void let_go_of_all(void)
{
	for (int end, fd; (fd = pass_descriptor(mailboxes[self][0], -1, &end)) >= 0;)
		let_go(fd, end);
	for (int i = 0; i < MOST; i++) {
		/* Few programs close a descriptor under another thread's call, and it frees nobody. */
		if (!waiters[i])
			let_go(__sync_lock_test_and_set(&ends[i], -1), i);
		let_go(__sync_lock_test_and_set(&locked[i], -1), -1);
	}
}

static void on_signal(int signal)
{
	int error = errno;

	let_go_of_all();
	interrupted |= !restarts[signal];
	if (jumps[signal] && way_out)
		siglongjmp(*way_out, 1);
	errno = error;
}

static void note_last_tick(void)
{
	__sync_fetch_and_and(&board->ticking, ~(1 << self));
}

/* The test starts the ticks with a first SIGALRM, once all threads have come to rest. */
static void on_tick(int signal)
{
	static int started, stopped;
	int error = errno;

	if (board->gate_is_open && !__sync_lock_test_and_set(&stopped, 1)) {
		setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
		let_go_of_all();
		note_last_tick();
	} else if (signal && !__sync_lock_test_and_set(&started, 1)) {
		setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
		__sync_fetch_and_or(&board->ticking, 1 << self);
	}
	errno = error;
}

/* Its numbers come in pairs: an end, and the events. */
static int wait_in_poll(const char *call, const int *numbers, int count)
{
	struct pollfd polled[MOST_NUMBERS];
	struct epoll_event event;
	fd_set sets[3] = {};
	int poller = strcmp(call, "epoll") ? -1 : epoll_create1(0), r = 0;

	for (int i = 0; i < count / 2; i++) {
		int fd = ends[numbers[2 * i]], events = numbers[2 * i + 1];

		if (fd < 0)
			return 0;
		polled[i] = (struct pollfd){.fd = fd, .events = (short)events};
		FD_SET(fd, &sets[events & POLLPRI ? 2 : events & (POLLOUT | POLLWRNORM) ? 1 : 0]);
		if (poller >= 0 &&
		    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}))
			return 0;
	}
	if (poller >= 0) {
		do
			r = epoll_wait(poller, &event, 1, -1);
		while (r < 0 && errno == EINTR && !interrupted);
		return 0;
	}
	return !strcmp(call, "poll")    ? poll(polled, count / 2, -1)
	       : !strcmp(call, "ppoll") ? ppoll(polled, count / 2, NULL, NULL)
	                                : select(256, &sets[0], &sets[1], &sets[2], NULL);
}

static int wait_once(const struct step *step, int file)
{
	const int *n = step->n + 1;
	char byte = 0;

	if (IS("gate"))
		return n[0] ? (int)read(0, &byte, 1) : poll(&(struct pollfd){0, POLLIN, 0}, 1, HOUR * 1000);
	if (IS("read"))
		return (int)read(ends[n[0]], &byte, 1);
	if (IS("write"))
		return (int)write(ends[n[0]], &byte, 1);
	if (IS("splice"))
		return (int)splice(ends[n[0]], NULL, ends[n[1]], NULL, 1, 0);
	if (IS("mutex"))
		return pthread_mutex_lock(&mutexes[n[0]]) ?: pthread_mutex_unlock(&mutexes[n[0]]);
	if (IS("join"))
		return pthread_join(threads[n[0]], NULL);
	if (IS("child"))
		return waitpid(n[0] < 0 ? -1 : pids[n[0]], NULL, 0);
	if (IS("lock"))
		return set_lock(file, n[1], n[2] ? F_WRLCK : F_RDLCK, n[3], true)
		               ?: set_lock(file, n[1], F_UNLCK, 0, false);
	return wait_in_poll(step->name + strlen("wait-"), n, step->count - 1);
}

static const struct step *wait_of(int number)
{
	const struct step *step = steps;

	while (strncmp(step->name, "wait-", 5) || step->n[0] != number)
		step++;
	return step;
}

static void count_waiter(const struct step *step, int change)
{
	bool is_poll = strstr(step->name, "poll") || IS("select");

	for (int i = 1; i < step->count; i += 1 + is_poll)
		if (is_poll || IS("read") || IS("write") || IS("splice"))
			__sync_fetch_and_add(&waiters[step->n[i]], change);
}

static void end_thread(void *argument)
{
	int number = (int)(intptr_t)argument;

	way_out = NULL;
	board->threads[number].has_ended = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	count_waiter(wait_of(number), -1);
	for_each_own(step, "own", number) pthread_mutex_unlock(&mutexes[step->n[1]]);
	for_each_own(step, "cancel", number) if (!board->threads[step->n[1]].has_ended)
		pthread_cancel(threads[step->n[1]]);
	/* Its table is a copy, so it must not touch what the others have. */
	if (private_end >= 0)
		let_go(MOST * 4, private_end);
	else
		let_go_of_all();
	if (!__sync_sub_and_fetch(&actors, 1))
		sem_post(&curtain);
}

/* It frees nobody, and ends only so that its process can. */
static void *stand_by(void *has_timeout)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	while (has_timeout ? sem_timedwait(&curtain, &(struct timespec){time(NULL) + HOUR, 0})
	                   : sem_wait(&curtain))
		continue;
	return NULL;
}

static void meet_all(int round)
{
	__sync_fetch_and_add(&board->arrivals, 1);
	while (board->arrivals < round * thread_count)
		usleep(200);
}

/* From then on only this thread has that end, and nothing else but the gate. */
static void take_into_own_table(int end)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	must(!unshare(CLONE_FILES) && dup2(ends[end], MOST * 4) >= 0);
	for (int fd = 3; fd < MOST * 4; fd++)
		close(fd);
	private_end = end;
}

static void *act(void *argument)
{
	int number = (int)(intptr_t)argument;
	const struct step *wait = wait_of(number);
	volatile int file = -1;
	sigjmp_buf here;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	board->threads[number].pid = getpid();
	board->threads[number].tid = gettid();
	count_waiter(wait, 1);
	for_each_own(step, "own", number) pthread_mutex_lock(&mutexes[step->n[1]]);
	for_each_own(step, "hide", number) take_into_own_table(step->n[1]);
	if (!strcmp(wait->name, "wait-lock"))
		file = wait->n[5] >= 0 ? locked[wait->n[5]] : open_file(wait->n[1]);
	meet_all(1);
	for_each(step, "hide") if (private_end < 0 && board->threads[step->n[0]].pid == getpid())
		close(__sync_lock_test_and_set(&ends[step->n[1]], -1));
	meet_all(2);
	pthread_cleanup_push(end_thread, argument);
	if (!sigsetjmp(here, 1)) {
		way_out = &here;
		board->threads[number].is_waiting = true;
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
		while (wait_once(wait, file) < 0 && errno == EINTR && !interrupted)
			continue;
	}
	pthread_cleanup_pop(true);
	return NULL;
}

/* A lock that another process got first is simply not held. */
static void take_locks(void)
{
	for_each_own(step, "lock", self)
	{
		int fd = open_file(step->n[2]), tag = -1;

		set_lock(fd, step->n[3], step->n[4] ? F_WRLCK : F_RDLCK, step->n[5], false);
		if (step->n[7] >= 0)
			pass_descriptor(mailboxes[step->n[7]][1], fd, &tag);
		if (step->n[6] == KEPT_MAPPED)
			must(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED && !close(fd));
		else
			locked[step->n[1]] = fd;
	}
}

static void set_signals(void)
{
	for_each_own(step, "catch", self)
	{
		restarts[step->n[1]] = step->n[2];
		jumps[step->n[1]] = step->n[3];
		sigaction(
			step->n[1],
			&(struct sigaction){.sa_handler = on_signal, .sa_flags = step->n[2] ? SA_RESTART : 0},
			NULL);
	}
	for_each_own(step, "tick", self) must(signal(SIGALRM, on_tick) != SIG_ERR && !atexit(note_last_tick));
	for_each_own(step, "timer", self)
	{
		struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = step->n[1]};
		struct itimerspec when = {.it_value.tv_sec = HOUR + step->n[2]};
		timer_t timer;

		if (step->n[1] == SIGALRM)
			alarm(when.it_value.tv_sec);
		else
			must(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
			     !timer_settime(timer, 0, &when, NULL));
	}
}

static void close_what_is_not_ours(void)
{
	for (int i = 0; i < MOST; i++) {
		bool held = false;

		for_each_own(step, "hold", self) held |= step->n[1] == i;
		if (!held)
			close(__sync_lock_test_and_set(&ends[i], -1));
		if (i != self)
			close(mailboxes[i][0]);
		close(mailboxes[i][1]);
	}
}

__attribute__((noreturn)) static void run_process(int number)
{
	int first = -1;

	for_each_own(step, "lock", self) if (step->n[6] != KEPT_INHERITED)
		close(__sync_lock_test_and_set(&locked[step->n[1]], -1));
	self = number;
	take_locks();
	for_each_own(step, "adopt", self) prctl(PR_SET_CHILD_SUBREAPER, 1);
	for_each_own(step, "fork", number) if (!(pids[step->n[1]] = fork())) run_process(step->n[1]);
	close_what_is_not_ours();
	set_signals();
	sem_init(&curtain, 0, 0);
	for_each_own(step, "thread", self) actors++;
	for_each_own(step, "bystander", self) start_thread(stand_by, (void *)(intptr_t)step->n[1]);
	for_each_own(step, "thread", self)
	{
		threads[step->n[1]] =
			first < 0 ? pthread_self() : start_thread(act, (void *)(intptr_t)step->n[1]);
		first = first < 0 ? step->n[1] : first;
	}
	pthread_exit(act((void *)(intptr_t)first));
}

static void connect_over_tcp(int pair[2])
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	pair[1] = socket(AF_INET, SOCK_STREAM, 0);
	must(!setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int)) &&
	     !bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1) &&
	     !getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)}) &&
	     !connect(pair[1], (void *)&address, sizeof(address)));
	pair[0] = accept(listener, NULL, NULL);
	must(pair[0] >= 0 && !close(listener));
}

static void open_channel(enum channel channel, int pair[2], bool is_filled)
{
	static const char block[PIPE_SIZE];

	if (channel == CHANNEL_PIPE) {
		must(!pipe(pair) && (!is_filled || write(pair[1], block, sizeof(block)) > 0));
		return;
	}
	if (channel == CHANNEL_TCP)
		connect_over_tcp(pair);
	else
		must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	must(!setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)));
	/* A delayed ACK makes room again. */
	while (is_filled && send(pair[1], block, sizeof(block), MSG_DONTWAIT) > 0)
		poll(&(struct pollfd){pair[1], POLLOUT, 0}, 1, channel == CHANNEL_TCP ? 60 : 0);
}

int main(int argc, char **argv)
{
	int fd = open(board_path = argv[1], O_RDWR);

	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	must(board != MAP_FAILED && !close(fd));
	parse(argc, argv);
	signal(SIGPIPE, SIG_IGN);
	memset(ends, -1, sizeof(ends));
	memset(locked, -1, sizeof(locked));
	memset(mailboxes, -1, sizeof(mailboxes));
	for_each(step, "thread")
	{
		thread_count++;
		if (mailboxes[step->n[0]][0] < 0)
			must(!socketpair(AF_UNIX, SOCK_DGRAM, 0, mailboxes[step->n[0]]));
	}
	for_each(step, "socket") channels[step->n[0]] = step->n[1] ? CHANNEL_TCP : CHANNEL_UNIX;
	for_each(step, "pipe")
	{
		is_full[step->n[0]] = step->n[1];
		open_channel(channels[step->n[0]], &ends[2 * step->n[0]], step->n[1]);
	}
	for_each(step, "post") pass_descriptor(mailboxes[step->n[0]][1], ends[step->n[1]], &step->n[1]);
	/* This process stays above the others, so that orphans remain its descendants. */
	self = -1;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (in_new_child())
		run_process(0);
	close_what_is_not_ours();
	while (wait(NULL) > 0)
		continue;
	idle(NULL);
}
