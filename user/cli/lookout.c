#include "cli/lookout.h"

#include <pthread.h>
#include <signal.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/log.h"
#include "cli/check.h"
#include "cli/command.h"
#include "engine/watch/lasting_hang.h"
#include "engine/watch/watcher.h"

/* A command that ends sooner costs no scan, and no loading of BPF. */
#define FIRST_PAUSE (200 * MSEC)

/* For give_up(), which has no arguments. */
static struct lookout *the_lookout;
static pthread_t main_thread;

static void enter_stage(struct lookout *lookout, enum lookout_stage stage)
{
	lookout->stage = stage;
	pthread_kill(main_thread, SIGCHLD);
}

/* Takes the place of the process's death, so that the main thread lives to enforce the deadline. */
static void give_up(void)
{
	if (pthread_equal(pthread_self(), main_thread))
		return;
	enter_stage(the_lookout, LOOKOUT_FAILED);
	for (;;)
		pause();
}

enum outcome lookout_decide(struct lookout *lookout, enum outcome outcome)
{
	enum outcome earlier = OUTCOME_OPEN;

	return atomic_compare_exchange_strong(&lookout->outcome, &earlier, outcome) ? outcome : earlier;
}

static void judge(void *context, const struct snapshot *snapshot, const struct verdict *verdict)
{
	struct lookout *lookout = context;

	vec_foreach(finding, &verdict->findings)
		if (finding->certainty >= lookout->options->report.fail_on &&
		    is_lasting_hang(snapshot, finding) &&
		    !accept_covers_finding(&lookout->accepted, finding, clock_read(CLOCK_REALTIME))) {
			lookout_decide(lookout, OUTCOME_HUNG);
			pthread_kill(main_thread, SIGCHLD);
		}
}

static void sleep_before_deadline(const struct lookout *lookout, nsec_t pause)
{
	clock_sleep(MAX(MIN(pause, lookout->deadline - clock_now()), 0));
}

static void scan_until_decided(struct lookout *lookout, struct watcher *watcher)
{
	while (!lookout->outcome) {
		nsec_t pause = SECOND;

		if (clock_now() >= lookout->deadline)
			lookout_decide(lookout, OUTCOME_OVERDUE);
		else if (!watcher->scanner.no_procfs)
			pause = watcher_scan(watcher, false);
		if (!lookout->outcome)
			sleep_before_deadline(lookout, pause);
	}
}

static void announce(const struct lookout *lookout)
{
	cleanup(arena_free) struct arena arena = {};
	const struct options *options = lookout->options;

	/* A command that hangs has often left a line unfinished: a prompt, or a test's name. */
	fputc('\n', stderr);
	if (lookout->outcome == OUTCOME_HUNG)
		log_error(0, "ending %s, which has hung", options->command[0]);
	else
		log_error(0, "ending %s, which has not finished in %s", options->command[0],
		          duration_format(&arena, options->deadline));
}

static void explain(struct lookout *lookout, struct watcher *watcher)
{
	cleanup(reporter_freep) struct reporter *reporter = NULL;
	const struct options *options = lookout->options;
	struct conclusion conclusion;

	if (!watcher->scanner.no_procfs)
		watcher_begin_examination(watcher);
	scanner_ask_why(&watcher->scanner);
	check_examine(options, &watcher->scanner, &conclusion);
	/* In a terminal that is left raw, the lines would not start at the margin. */
	terminal_restore(&lookout->terminal);
	enter_stage(lookout, LOOKOUT_REPORTING);
	if (options->report.format == FORMAT_TEXT)
		announce(lookout);
	if (reporter_new(&options->report, &reporter) == 0)
		check_report(reporter, &watcher->scanner, &conclusion);
}

static void *keep_lookout(void *argument)
{
	/* Never closed: the process exits as soon as this thread is done, or sooner. */
	static struct watcher watcher;
	cleanup(arena_free) struct arena arena = {};
	struct lookout *lookout = argument;
	const struct settings *settings = &lookout->settings;
	const char *libc = NULL;

	if (settings->probes == PROBES_ALL)
		libc = command_find_libc(&arena, lookout->options->command[0]);
	else
		sleep_before_deadline(lookout, FIRST_PAUSE);
	watcher_prepare(&watcher, settings, NULL);
	watcher.judge = judge;
	watcher.judge_context = lookout;
	watcher.finish_by = lookout->deadline;
	if (watcher_open(&watcher, settings, libc) < 0)
		give_up();
	enter_stage(lookout, LOOKOUT_SCANNING);
	scan_until_decided(lookout, &watcher);
	if (lookout->outcome != OUTCOME_EXITED)
		explain(lookout, &watcher);
	enter_stage(lookout, LOOKOUT_DONE);
	return NULL;
}

void lookout_start(struct lookout *lookout)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t blocked;

	the_lookout = lookout;
	main_thread = pthread_self();
	before_fatal_exit = give_up;
	/* With SIGTTOU blocked, a background job can write to its terminal under `stty tostop`. */
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigaddset(&blocked, SIGTTOU);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_attr_setsigmask_np(&attributes, &blocked) ||
	    pthread_create(&thread, &attributes, keep_lookout, lookout))
		lookout->stage = LOOKOUT_FAILED;
	pthread_attr_destroy(&attributes);
}
