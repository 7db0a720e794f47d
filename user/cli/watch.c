#include <signal.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-event.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/shutdown.h"
#include "engine/watch/watcher.h"
#include "output/sink/sinks.h"

/* The pause between reads of the event queue, so that a flood of events is read in batches. */
#define BETWEEN_EVENT_READS (50 * MSEC)

enum ending {
	ENDED_BY_SIGNAL,
	ENDED_BY_DURATION,
	ENDED_WITH_COMMAND
};

struct session {
	struct settings settings; /* a copy, since a shutdown changes it */
	struct watcher watcher;
	struct process_tree tree;
	sd_event *loop;
	sd_event_source *scan_timer;
	sd_event_source *event_timer;
	sd_event_source *event_source;
	nsec_t last_scan;
	nsec_t next_scan;
};

static const int heeded_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};

static void set_timer(sd_event_source *timer, nsec_t at)
{
	sd_event_source_set_time(timer, at / USEC);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static int on_scan_timer(unused sd_event_source *source, unused uint64_t time, void *context)
{
	struct session *session = context;
	nsec_t pause;

	shutdown_exit_in_last_phase();
	pause = watcher_scan(&session->watcher, false);
	if (shutdown_step_aside(&session->watcher, &session->settings))
		pause = SHUTDOWN_HEAD_START;
	sd_notify(false, "WATCHDOG=1");
	session->last_scan = clock_now();
	session->next_scan = session->last_scan + pause;
	set_timer(session->scan_timer, session->next_scan);
	return 0;
}

static int on_events(unused sd_event_source *source, unused int fd, unused uint32_t events, void *context)
{
	struct session *session = context;
	nsec_t soonest = session->last_scan + pace_shortest_interval(&session->watcher.pace);

	if (watcher_read_events(&session->watcher))
		set_timer(session->scan_timer, MIN(soonest, session->next_scan));
	if (shutdown_step_aside(&session->watcher, &session->settings))
		set_timer(session->scan_timer, clock_now() + SHUTDOWN_HEAD_START);
	set_timer(session->event_timer, clock_now() + BETWEEN_EVENT_READS);
	return 0;
}

static int on_event_timer(unused sd_event_source *source, unused uint64_t time, void *context)
{
	return sd_event_source_set_enabled(((struct session *)context)->event_source, SD_EVENT_ONESHOT);
}

static int on_signal(unused sd_event_source *source, const struct signalfd_siginfo *signal, void *context)
{
	struct session *session = context;
	bool was_running = session->tree.command;

	if (signal->ssi_signo == SIGCHLD) {
		process_tree_reap(&session->tree);
		return was_running && !session->tree.command
		               ? sd_event_exit(session->loop, ENDED_WITH_COMMAND)
		               : 0;
	}
	/* SIGHUP means reload, unless the kernel sent it because the terminal has gone. */
	if (signal->ssi_signo != SIGHUP || signal->ssi_code == SI_KERNEL)
		return sd_event_exit(session->loop, ENDED_BY_SIGNAL);
	reporter_reload(session->watcher.reporter);
	return 0;
}

static int add_timer(struct session *session, sd_event_source **ret, nsec_t at,
                     sd_event_time_handler_t handler, void *context)
{
	return sd_event_add_time(session->loop, ret, CLOCK_MONOTONIC, at / USEC, 5 * MSEC / USEC, handler,
	                         context);
}

static int run_loop(struct session *session, nsec_t duration)
{
	int r = sd_event_new(&session->loop);

	for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(heeded_signals); i++)
		r = sd_event_add_signal(session->loop, NULL, heeded_signals[i], on_signal, session);
	if (r >= 0)
		r = add_timer(session, &session->scan_timer, 0, on_scan_timer, session);
	if (r >= 0)
		r = add_timer(session, &session->event_timer, 0, on_event_timer, session);
	if (r >= 0)
		r = sd_event_add_io(session->loop, &session->event_source,
		                    event_queue_fd(session->watcher.queue), EPOLLIN, on_events, session);
	if (r >= 0 && duration)
		r = add_timer(session, NULL, clock_now() + duration, NULL, (void *)ENDED_BY_DURATION);
	if (r >= 0)
		r = sd_event_loop(session->loop);
	return r < 0 ? log_errno(r, "the event loop failed") : r;
}

static void session_close(struct session *session)
{
	sd_event_source_unref(session->scan_timer);
	sd_event_source_unref(session->event_timer);
	sd_event_source_unref(session->event_source);
	sd_event_unref(session->loop);
	watcher_close(&session->watcher);
}

/* Call it before any thread starts, so that all inherit the mask. */
static void block_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(heeded_signals); i++)
		sigaddset(&signals, heeded_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* Our exit status will not show that the command was cut short, so say it. */
static void end_command(struct session *session, const struct options *options)
{
	cleanup(arena_free) struct arena arena = {};
	struct async_writer *errors = async_writer_for_fd(STDERR_FILENO);
	const char *line = arena_printf(&arena,
	                                "hangsnoop: ended %s, which had not finished. To have a job fail "
	                                "when it hangs, use `hangsnoop run --deadline T -- COMMAND`\n",
	                                text_printable(&arena, options->command[0]));

	process_tree_end(&session->tree);
	async_writer_send(errors, line, strlen(line), (struct write_losses){});
	async_writer_drain(errors, PATIENCE_WITH_STDERR);
	async_writer_free(errors);
}

static int finish(struct session *session, const struct options *options, int ending)
{
	struct watcher *watcher = &session->watcher;
	struct origin origin;
	int status, command_status;

	shutdown_exit_in_last_phase();
	sd_notify(false, "STOPPING=1");
	if (ending != ENDED_BY_SIGNAL || !watcher->pace.scans)
		watcher_scan(watcher, true);
	if (session->tree.command)
		process_tree_reap(&session->tree);
	if (options->command && session->tree.command)
		end_command(session, options);
	command_status = process_tree_status(&session->tree);
	origin = watcher->scanner.snapshot.origin;
	origin.now = clock_now();
	status = reporter_finish(watcher->reporter, &origin, options->command ? command_status : -1);
	if (ending == ENDED_BY_SIGNAL)
		return EXIT_CLEAN;
	if (status != EXIT_CLEAN)
		return status;
	return ending < 0 ? EXIT_UNKNOWN : options->preserve_status ? command_status : EXIT_CLEAN;
}

/* Without /proc, reports the gap and ends: no later scan would see more, and a command
 * would run unwatched. */
static int give_up(struct watcher *watcher)
{
	cleanup(verdict_free) struct verdict verdict = {.origin = watcher->scanner.snapshot.origin,
	                                                .gaps = watcher->scanner.snapshot.gaps};

	reporter_verdict(watcher->reporter, &verdict, NULL);
	return reporter_finish(watcher->reporter, &verdict.origin, -1);
}

int watch_run(const struct options *options)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(reporter_freep) struct reporter *reporter = NULL;
	cleanup(session_close) struct session session = {.settings = options->settings};
	struct report_settings report = options->report;
	const char *command_libc = NULL;

	report.unattended = (report.journal || report.state_dir) && !options->duration && !options->command;
	block_signals();
	if (!options->command)
		shutdown_watch_for_sigterm();
	if (reporter_new(&report, &reporter) < 0)
		return EXIT_UNKNOWN;
	watcher_prepare(&session.watcher, &session.settings, reporter);
	if (options->command && options->settings.probes == PROBES_ALL)
		command_libc = command_find_libc(&arena, options->command[0]);
	if (watcher_open(&session.watcher, &session.settings, command_libc) < 0)
		return EXIT_UNKNOWN;
	if (session.watcher.scanner.no_procfs)
		return give_up(&session.watcher);
	sd_notify(false, "READY=1");
	if (options->command &&
	    command_start(&session.tree, options->command, options->report.format == FORMAT_JSON) < 0)
		return EXIT_UNKNOWN;
	return finish(&session, options, run_loop(&session, options->duration));
}
