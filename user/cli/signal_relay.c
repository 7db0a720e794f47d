#include "cli/signal_relay.h"

#include <signal.h>
#include <sys/prctl.h>

#include "base/clock.h"

static sigset_t awaited;

void signal_relay_open(void)
{
	/* Those of job control, and those that are about what this very process has done. */
	static const int our_own[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGPIPE, SIGXFSZ,
	                              SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT};

	sigfillset(&awaited);
	for (size_t i = 0; i < ARRAY_SIZE(our_own); i++)
		sigdelset(&awaited, our_own[i]);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
}

/* A terminal sends its signals to the whole foreground group, but a hang-up only to the session's leader. */
static bool went_to_our_group(const siginfo_t *signal)
{
	int number = signal->si_signo;

	return signal->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
	                                        (number == SIGHUP && getsid(0) != getpid()));
}

static bool asks_to_end(int number)
{
	return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
}

void signal_relay_await(const struct process_tree *tree, nsec_t until)
{
	nsec_t left = MIN(MAX(until - clock_now(), 0), DAY);
	siginfo_t signal;
	int number = sigtimedwait(&awaited, &signal, &(struct timespec){left / SECOND, left % SECOND});

	if (number < 0 || number == SIGCHLD || !tree->command)
		return;
	if (went_to_our_group(&signal)) {
		if (getpgid(tree->command) != getpgrp())
			kill(tree->command, number);
	} else if (asks_to_end(number)) {
		/* As timeout(1) does: a shell would leave its children behind, or wait for them first. */
		process_tree_signal_group(tree, number);
	} else {
		kill(tree->command, number);
	}
}

void signal_relay_continue_at(nsec_t time)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
	struct itimerspec when = {.it_value = {time / SECOND, time % SECOND}, .it_interval.tv_sec = 1};
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
		timer_settime(timer, TIMER_ABSTIME, &when, NULL);
}

void signal_relay_die(int number)
{
	sigset_t only;

	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
}
