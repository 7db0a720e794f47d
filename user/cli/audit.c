#include "audit/audit.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/options.h"
#include "systemd/bus.h"
#include "target/live/origin.h"

/* How long the audit of units may take to notice its deadline, before it counts as stuck in a read. */
#define GRACE (2 * SECOND)

struct unit_audit {
	struct verdict verdict;
	const char *root;
	const string_vec *scope;
	nsec_t deadline;
};

static const char *without_final_slashes(struct arena *arena, const char *path)
{
	size_t length = strlen(path);

	while (length && path[length - 1] == '/')
		length--;
	return arena_strndup(arena, path, length);
}

static void *run_unit_audit(void *argument)
{
	struct unit_audit *audit = argument;

	audit_units(&(struct audit_report){.verdict = &audit->verdict}, audit->root, audit->scope,
	            audit->deadline);
	return NULL;
}

/* A read from a dead file server never returns, so the files are read on a thread that can be abandoned.
 * The verdict must still be empty. */
static void audit_units_in_time(struct verdict *verdict, const char *root, const string_vec *scope,
                                nsec_t deadline)
{
	/* Static, since an abandoned thread may come back to it. */
	static struct unit_audit audit;
	nsec_t limit = MIN(deadline, INT64_MAX - GRACE) + GRACE;
	pthread_t thread;

	audit = (struct unit_audit){{.origin = verdict->origin}, .scope = scope, .deadline = deadline};
	audit.root = without_final_slashes(&audit.verdict.arena, root);
	if (pthread_create(&thread, NULL, run_unit_audit, &audit)) {
		run_unit_audit(&audit);
	} else if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC,
	                                &(struct timespec){limit / SECOND, limit % SECOND})) {
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){
				GAP_TIMEOUT, "units",
				"time ran out while their files were read, so none was examined",
				"raise --timeout; `hangsnoop check` finds a filesystem that does not answer",
				.blind = true});
		return;
	}
	*verdict = audit.verdict;
}

static int check_root(const struct options *options)
{
	cleanup(closep) int fd = open(options->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return log_errno(errno, "--root takes a folder, and %s cannot be opened as one",
		                 options->root);
	if (options->settings.pids.count)
		return log_error(EINVAL, "--root reads only files: leave out --pid, or --root");
	return 0;
}

/* The root under which systemd's unit files are. In a container that shares the host's pids, our own root has
 * other unit files, or none. */
static const char *root_of_systemd(void)
{
	struct stat ours, theirs;

	return systemd_is_running() && stat(ROOT_OF_PID_1 "/run", &theirs) == 0 &&
	                       (stat("/run", &ours) < 0 || ours.st_dev != theirs.st_dev)
	               ? ROOT_OF_PID_1
	               : "";
}

int audit_run(const struct options *options)
{
	const struct settings *settings = &options->settings;
	cleanup(verdict_free) struct verdict verdict = {.origin = origin_read()};
	struct audit_report report = {.verdict = &verdict};
	nsec_t deadline = clock_now() + settings->timeout;
	struct reporter *reporter;
	int status;

	if ((options->root && check_root(options) < 0) || reporter_new(&options->report, &reporter) < 0)
		return EXIT_UNKNOWN;
	if (options->root) {
		audit_units_in_time(&verdict, options->root, &settings->units, deadline);
	} else {
		if (settings->units.count || (!settings->pids.count && systemd_is_running()))
			audit_units_in_time(&verdict, root_of_systemd(), &settings->units, deadline);
		audit_processes(&report, settings, deadline);
	}
	reporter_accept_gaps(reporter, &verdict);
	reporter_verdict(reporter, &verdict, NULL);
	status = reporter_finish(reporter, &verdict.origin, -1);
	reporter_free(reporter);
	return status;
}
