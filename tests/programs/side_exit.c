/* Waits that look like a deadlock, and that something ends from the side. In each a child dozes for ten
 * minutes, or a timer runs. SIGINT cuts the doze short, the test sends the timer's SIGHUP, and the program
 * then exits with 0.
 *
 *   hangup          it polls a pipe's write end for no event, which ends when the reader goes
 *   wrnorm          it polls a full pipe with POLLWRNORM
 *   epoll-out       it waits for a full pipe with epoll
 *   third-set       it selects its own pipe for reading, and a connection for urgent data
 *   pipe-in-flight  it reads a pipe whose write end it holds, and has also sent to a slow receiver
 *   lock-in-flight  it wants a lock that it holds by another descriptor, which it has also sent away
 *   sigchld         it waits for its logger, whose input it closes when another child exits
 *   two-timers      it waits for a child that the handler of the later of two timers feeds
 *   mapped-lock     it upgrades a read lock, which another process has only through a mapping
 *   tracer          it waits for any child, of which one reads its pipe, while it traces a stranger
 *   own-table       it waits for a child that reads a pipe, which a thread with its own descriptors holds */
#include "passing.h"

#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <time.h>

enum {
	DOZE = 600
};

static int ends[2], mail[2];
static char byte;

static void ignore(int signal)
{
	(void)signal;
}

static void doze(void)
{
	signal(SIGINT, ignore);
	sleep(DOZE);
}

/* Leaves this process with the write end, and a dozing child with the read end. */
static void start_slow_reader(bool fill)
{
	if (in_new_child()) {
		close(ends[1]);
		doze();
		_exit(0);
	}
	close(ends[0]);
	must(!fcntl(ends[1], F_SETFL, O_NONBLOCK));
	if (fill)
		fill_pipe(ends[1]);
}

/* Leaves this process with the write end, and a child that exits once it has read from the other. */
static int start_reader(void)
{
	int child = fork();

	if (!child)
		_exit(close(ends[1]) || read(ends[0], &byte, 1) < 0);
	close(ends[0]);
	return child;
}

static int poll_output(short events)
{
	start_slow_reader(events);
	return poll(&(struct pollfd){ends[1], events, 0}, 1, -1) != 1;
}

static int epoll_output(void)
{
	struct epoll_event event = {.events = EPOLLOUT};
	int poller = epoll_create1(0);

	start_slow_reader(true);
	return epoll_ctl(poller, EPOLL_CTL_ADD, ends[1], &event) || epoll_wait(poller, &event, 1, -1) != 1;
}

static int select_urgent_data(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	fd_set readable = {}, exceptional = {};

	must(!bind(listener, &address, sizeof(address)) && !listen(listener, 1));
	must(!getsockname(listener, &address, &(socklen_t){sizeof(address)}));
	must(!connect(client, &address, sizeof(address)));
	if (in_new_child()) {
		close(ends[1]);
		doze();
		_exit(send(accept(listener, NULL, NULL), &byte, 1, MSG_OOB) != 1);
	}
	FD_SET(ends[0], &readable);
	FD_SET(client, &exceptional);
	return select(client + 1, &readable, NULL, &exceptional, NULL) != 1;
}

/* The receiver is older than the descriptor, so it has only the copy in flight. */
static int send_away(bool is_lock)
{
	int tag = 0, fd;

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, mail));
	if (in_new_child()) {
		doze();
		fd = pass_descriptor(mail[0], -1, &tag);
		_exit(is_lock ? flock(fd, LOCK_UN) : write(fd, &byte, 1) != 1);
	}
	must(!close(mail[0]) && !pipe(ends));
	fd = pass_descriptor(mail[1], is_lock ? open("lock", O_RDWR | O_CREAT, 0600) : ends[1], &tag);
	if (is_lock)
		return flock(fd, LOCK_EX) || flock(open("lock", O_RDWR), LOCK_EX);
	return read(ends[0], &byte, 1) != 1;
}

static void close_output(int signal)
{
	(void)signal;
	close(ends[1]);
}

static int wait_for_logger(void)
{
	int logger = start_reader();

	signal(SIGCHLD, close_output);
	if (in_new_child()) {
		close(ends[1]);
		doze();
		_exit(0);
	}
	return waitpid(logger, NULL, 0) != logger;
}

static void arm(int signal, int seconds)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
	timer_t timer;

	must(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL));
}

static int wait_under_timers(void)
{
	start_reader();
	signal(SIGHUP, close_output);
	arm(SIGHUP, DOZE);
	arm(SIGWINCH, DOZE / 2);
	return reap();
}

static int lock_file(int fd, short type)
{
	must(!fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = type}));
	return fd;
}

static int upgrade_lock(void)
{
	if (in_new_child()) {
		int fd = lock_file(open("lock", O_RDWR | O_CREAT, 0600), F_RDLCK);

		must(mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED && !close(fd));
		must(write(ends[1], &byte, 1) == 1);
		doze();
		_exit(0);
	}
	must(read(ends[0], &byte, 1) == 1);
	return lock_file(lock_file(open("lock", O_RDWR), F_RDLCK), F_WRLCK) < 0;
}

static int trace_stranger(void)
{
	int stranger = fork();

	if (!stranger) {
		must(!close(ends[0]) && !close(ends[1]));
		doze();
		_exit(0);
	}
	if (!in_new_child())
		return close(ends[0]) || close(ends[1]) || reap() || reap();
	start_reader();
	must(!ptrace(PTRACE_SEIZE, stranger, 0, 0) && wait(NULL) == stranger);
	return (int)ptrace(PTRACE_DETACH, stranger, 0, SIGINT);
}

static void *hold_in_own_table(void *unused)
{
	must(!unshare(CLONE_FILES));
	meet();
	doze();
	must(write(ends[1], &byte, 1) == 1);
	return unused;
}

/* The child holds the write end of the pipe that it reads, and so seems to wait for itself. */
static int hide_in_thread(void)
{
	sigset_t interrupt;

	if (in_new_child())
		_exit(read(ends[0], &byte, 1) < 0);
	start_thread(hold_in_own_table, NULL);
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	pthread_sigmask(SIG_BLOCK, &interrupt, NULL);
	meet();
	close(ends[1]);
	return reap();
}

int main(int argc, char **argv)
{
	must(argc == 2 && !pipe(ends));
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	if (mode_is(argv, "hangup") || mode_is(argv, "wrnorm"))
		return poll_output(mode_is(argv, "wrnorm") ? POLLWRNORM : 0);
	if (strstr(argv[1], "in-flight"))
		return send_away(mode_is(argv, "lock-in-flight"));
	return mode_is(argv, "epoll-out")     ? epoll_output()
	       : mode_is(argv, "third-set")   ? select_urgent_data()
	       : mode_is(argv, "sigchld")     ? wait_for_logger()
	       : mode_is(argv, "two-timers")  ? wait_under_timers()
	       : mode_is(argv, "mapped-lock") ? upgrade_lock()
	       : mode_is(argv, "tracer")      ? trace_stranger()
	                                      : hide_in_thread();
}
