#include "cli/shutdown.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/watch/probe_hazard.h"

enum {
	THREAD_STACK = 128 * 1024
};

static bool has_begun(const struct snapshot *snapshot)
{
	vec_foreach(event, &snapshot->history)
		if (event->kind == EVENT_JOB_INSTALLED && text_is(event->unit, "shutdown.target") &&
		    !text_is(event->job_type, "stop"))
			return true;
	return false;
}

static bool can_detach_safely(struct scanner *scanner)
{
	const struct libc_catalogue *libcs = &scanner->collector.libcs;

	for (size_t i = 0; i < libcs->count; i++)
		if (probe_hazard_find(scanner, libcs->entries[i].serial))
			return false;
	return true;
}

bool shutdown_step_aside(struct watcher *watcher, struct settings *settings)
{
	if (!watcher->trace || !has_begun(&watcher->scanner.snapshot))
		return false;
	systemd_trace_stop(take(watcher->trace));
	settings->probes = PROBES_OFF;
	if (can_detach_safely(&watcher->scanner)) {
		probing_close(&watcher->probing);
		probing_open(&watcher->probing, watcher->queue, settings);
	}
	return true;
}

void shutdown_exit_in_last_phase(void)
{
	cleanup(arena_free) struct arena arena = {};
	char *name;

	/* The kernel cuts a name to 15 bytes. */
	if (file_read(&arena, "/proc/1/comm", 64, &name, NULL) == 0 && text_is(name, "systemd-shutdow\n"))
		_exit(EXIT_CLEAN);
}

static void *await_sigterm(unused void *argument)
{
	cleanup(closep) int fd = -1;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd >= 0 && TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, .events = POLLIN}, 1, -1)) > 0)
		shutdown_exit_in_last_phase();
	return NULL;
}

void shutdown_watch_for_sigterm(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	if (pthread_create(&thread, &attributes, await_sigterm, NULL) == 0)
		pthread_detach(thread);
	pthread_attr_destroy(&attributes);
}
