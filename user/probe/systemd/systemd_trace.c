#include "probe/systemd/systemd_trace.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "probe/loader.h"
#include "probe/systemd/systemd_link.h"
#include "probe/systemd/systemd_records.h"

#define BATCH_TIME (50 * MSEC)      /* records gather for this long, so that PID 1 seldom has to wake us */
#define SHORTEST_PAUSE (200 * MSEC) /* between listings */
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_START (20 * SECOND)
/* How long the ledger may be out of date before that is a gap in coverage. */
#define LONGEST_REEXEC (10 * SECOND)

/* The state that is published to other threads. */
struct status {
	bool has_job_probes;
	bool has_callers;
	bool was_listed;
	nsec_t in_doubt_since;
	int error; /* of the last attempt to list the jobs */
	const char *remedy;
	char why_no_probes[512];
};

struct systemd_trace {
	bool use_uprobes;
	int stop_fd;
	pthread_t thread;
	sem_t started;
	pthread_mutex_t lock;
	struct status published;
	struct systemd_ledger *ledger;

	/* Only the trace's thread uses the rest. Handlers only note what is due, and advance() does it. */
	struct status status;
	sd_event *loop;
	struct systemd_link link;
	struct systemd_signals signals;
	struct systemd_records records;
	struct systemd_probes *probes;
	sd_event_source *ring;
	uint64_t device, inode; /* of the library that was examined */
	nsec_t drain_due;
	nsec_t listing_due;
	nsec_t listing_allowed;
	nsec_t pause;
	bool manager_is_new;
	bool stopping;
};

static void mark_table_stale(struct systemd_trace *trace)
{
	trace->listing_due = MAX(clock_now(), trace->listing_allowed);
	trace->status.in_doubt_since = trace->status.in_doubt_since ?: clock_now();
}

static void drain(struct systemd_trace *trace)
{
	cleanup(arena_free) struct arena arena = {};
	systemd_record_vec batch = {};
	uint64_t lost = trace->probes ? systemd_probes_drain(trace->probes, &arena, &batch) : 0;

	trace->drain_due = 0;
	if (trace->status.has_job_probes) {
		systemd_records_take(&trace->records, &batch, lost);
		return;
	}
	/* These records are of replies to clients. The signal that announces a job is sent before the reply,
	 * so handle the signals first. */
	systemd_link_catch_up(&trace->link);
	vec_foreach(record, &batch)
		if (record->kind == SYSTEMD_JOB_ASKED)
			systemd_callers_identify(trace->records.callers, record);
}

static int on_ring(sd_event_source *source unused, int fd unused, uint32_t events unused, void *context)
{
	struct systemd_trace *trace = context;

	if (systemd_probes_are_urgent(trace->probes))
		drain(trace);
	else if (!trace->drain_due)
		trace->drain_due = clock_now() + BATCH_TIME;
	return 0;
}

static void drop_probes(struct systemd_trace *trace, const char *why, const char *remedy)
{
	trace->ring = sd_event_source_disable_unref(trace->ring);
	if (trace->probes)
		systemd_probes_detach(take(trace->probes));
	systemd_records_reset(&trace->records);
	trace->status.has_job_probes = trace->status.has_callers = false;
	snprintf(trace->status.why_no_probes, sizeof(trace->status.why_no_probes), "%s", why ?: "");
	trace->status.remedy = remedy;
}

/* Attaches to PID 1's library. If the file is the same after an exec, its probes stay, and so does
 * an earlier refusal. */
static void probe_manager(struct systemd_trace *trace)
{
	cleanup(arena_free) struct arena arena = {};
	struct systemd_library library = systemd_library_examine(&arena);
	int r;

	if (library.inode && library.inode == trace->inode && library.device == trace->device)
		return;
	drain(trace);
	drop_probes(trace, library.why_not, library.remedy);
	systemd_signals_reset(&trace->signals);
	trace->device = library.device;
	trace->inode = library.inode;
	if (!library.sites.count)
		return;
	r = systemd_probes_attach(&library, &trace->probes);
	if (r >= 0)
		r = sd_event_add_io(trace->loop, &trace->ring, systemd_probes_fd(trace->probes),
		                    EPOLLIN | EPOLLET, on_ring, trace);
	if (r < 0) {
		drop_probes(trace, arena_printf(&arena, "cannot attach to PID 1: %s", strerror(-r)),
		            loader_remedy(r));
		return;
	}
	trace->status.has_job_probes = !library.why_not;
	trace->status.has_callers = true;
	systemd_callers_prepare(trace->records.callers);
}

static void check_probes(struct systemd_trace *trace, sd_bus_message *message)
{
	cleanup(arena_free) struct arena arena = {};
	struct job_sighting job;
	const char *result;

	if (trace->records.confirmed || !systemd_signals_read_job(message, &job, &result))
		return;
	drain(trace);
	if (systemd_records_check(&trace->records, &job, result))
		return;
	drop_probes(trace,
	            arena_printf(&arena,
	                         "the probes were dropped, as they disagree with the bus about job %d of %s",
	                         job.id, job.unit),
	            "report this, with the output of systemctl --version");
	mark_table_stale(trace);
}

static void on_signal(void *context, sd_bus_message *message)
{
	struct systemd_trace *trace = context;

	if (trace->status.has_job_probes)
		check_probes(trace, message);
	if (!trace->status.has_job_probes && systemd_signals_take(&trace->signals, message))
		mark_table_stale(trace);
}

static void on_answer(void *context)
{
	struct systemd_trace *trace = context;

	if (trace->status.has_job_probes)
		drain(trace);
}

static void on_done(void *context, int error)
{
	struct systemd_trace *trace = context;

	trace->status.error = error;
	trace->pause = error ? MIN(MAX(2 * trace->pause, SHORTEST_PAUSE), LONGEST_PAUSE) : 0;
	trace->listing_allowed = clock_now() + MAX(trace->pause, SHORTEST_PAUSE);
	if (error) {
		systemd_signals_reset(&trace->signals);
		trace->records.in_step = false;
		mark_table_stale(trace);
		return;
	}
	trace->status.was_listed = trace->records.listed = true;
	trace->records.in_step = !trace->records.stale && !trace->listing_due;
	if (trace->records.in_step)
		trace->status.in_doubt_since = 0;
}

/* Detects a re-executed manager, which binds its private socket again. After an upgrade that is the only sign
 * of the exec, since our probes are on the old library. */
static int on_file(sd_event_source *source unused, const struct inotify_event *event, void *context)
{
	struct systemd_trace *trace = context;

	if (event->mask & IN_Q_OVERFLOW || (event->len && text_is(event->name, "private")))
		trace->manager_is_new = true;
	return 0;
}

static int on_stop(sd_event_source *source unused, int fd unused, uint32_t events unused, void *context)
{
	((struct systemd_trace *)context)->stopping = true;
	return 0;
}

static nsec_t earlier(nsec_t one, nsec_t other)
{
	return one && other ? MIN(one, other) : one ?: other;
}

static void list_if_due(struct systemd_trace *trace)
{
	int r;

	if (!trace->listing_due || trace->listing_due > clock_now() || trace->link.listing)
		return;
	trace->listing_due = 0;
	r = systemd_link_list(&trace->link, trace->status.has_job_probes ? NULL : &trace->signals);
	if (r < 0)
		on_done(trace, r);
}

/* Signals are lost until we connect again, so drop the old connection and its back-off,
 * and reconnect at once. */
static void follow_new_manager(struct systemd_trace *trace)
{
	trace->manager_is_new = false;
	systemd_link_catch_up(&trace->link);
	systemd_link_close(&trace->link);
	if (trace->use_uprobes)
		probe_manager(trace);
	trace->pause = trace->listing_allowed = 0;
	mark_table_stale(trace);
}

/* Does all that is due. Returns the time at which it must run again, or 0. */
static nsec_t advance(struct systemd_trace *trace)
{
	if (trace->manager_is_new)
		follow_new_manager(trace);
	if (trace->drain_due && trace->drain_due <= clock_now())
		drain(trace);
	if (trace->records.stale)
		mark_table_stale(trace);
	trace->records.stale = false;
	list_if_due(trace);
	/* Once the probes are confirmed, disconnect: PID 1 sends a copy of every signal to each
	 * private connection. */
	if (trace->records.confirmed && !trace->link.listing)
		systemd_link_close(&trace->link);
	pthread_mutex_lock(&trace->lock);
	trace->published = trace->status;
	pthread_mutex_unlock(&trace->lock);
	return earlier(earlier(trace->drain_due, trace->link.listing ? 0 : trace->listing_due),
	               systemd_ledger_publish(trace->ledger, clock_now()));
}

static void follow(struct systemd_trace *trace)
{
	nsec_t due = advance(trace), start_due = clock_now() + BUS_PATIENCE;

	for (; !trace->stopping; due = advance(trace)) {
		if (start_due &&
		    (trace->status.was_listed || trace->status.error || clock_now() >= start_due)) {
			start_due = 0;
			sem_post(&trace->started);
		}
		due = earlier(due, start_due);
		if (sd_event_run(trace->loop,
		                 due ? (uint64_t)MAX(due - clock_now(), 0) / USEC + 1 : UINT64_MAX) < 0)
			clock_sleep(SHORTEST_PAUSE);
	}
}

static void *run(void *context)
{
	struct systemd_trace *trace = context;

	follow(trace);
	drain(trace);
	drop_probes(trace, NULL, NULL);
	return NULL;
}

static int start_thread(struct systemd_trace *trace)
{
	cleanup(arena_free) struct arena arena = {};
	int r = trace->stop_fd < 0 ? -errno : sd_event_new(&trace->loop);

	trace->link.loop = trace->loop;
	trace->records.callers = systemd_callers_new(trace->loop, trace->ledger);
	if (r >= 0)
		r = sd_event_add_io(trace->loop, NULL, trace->stop_fd, EPOLLIN, on_stop, trace);
	if (r < 0)
		return r;
	r = sd_event_add_inotify(trace->loop, NULL, systemd_run_path(&arena, "systemd"), IN_CREATE, on_file,
	                         trace);
	/* Without inotify the probes would miss a re-exec, so use signals only: their
	 * connection breaks at one. */
	if (r < 0 && trace->use_uprobes) {
		trace->use_uprobes = false;
		snprintf(trace->status.why_no_probes, sizeof(trace->status.why_no_probes),
		         "cannot watch /run/systemd for a new PID 1: %s", strerror(-r));
	}
	return -pthread_create(&trace->thread, NULL, run, trace);
}

struct systemd_trace *systemd_trace_start(struct event_queue *queue, bool use_uprobes)
{
	struct systemd_trace *trace = must(malloc(sizeof(*trace)));
	struct systemd_ledger *ledger = systemd_ledger_new(queue);
	struct timespec limit = {.tv_sec = (clock_now() + LONGEST_START) / SECOND};
	int r;

	*trace = (struct systemd_trace){
		.use_uprobes = use_uprobes,
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ledger = ledger,
		.status = {.why_no_probes = "probes are off"},
		.link = {.ledger = ledger, trace, on_signal, on_answer, on_done},
		.signals = {.ledger = ledger},
		.records = {.ledger = ledger, .queue = queue},
		.manager_is_new = true,
	};
	sem_init(&trace->started, 0, 0);
	r = start_thread(trace);
	if (r < 0)
		trace->published.error = r;
	else
		sem_clockwait(&trace->started, CLOCK_MONOTONIC, &limit);
	return trace;
}

void systemd_trace_stop(struct systemd_trace *trace)
{
	if (trace->thread) {
		eventfd_write(trace->stop_fd, 1);
		pthread_join(trace->thread, NULL);
	}
	systemd_link_close(&trace->link);
	systemd_signals_reset(&trace->signals);
	systemd_callers_free(trace->records.callers);
	sd_event_unref(trace->loop);
	systemd_ledger_free(trace->ledger);
	closep(&trace->stop_fd);
	free(trace);
}

static struct status read_status(struct systemd_trace *trace)
{
	struct status status;

	pthread_mutex_lock(&trace->lock);
	status = trace->published;
	pthread_mutex_unlock(&trace->lock);
	return status;
}

static enum trace_source source_of(const struct status *status)
{
	if (!status->was_listed ||
	    (status->in_doubt_since && clock_now() > status->in_doubt_since + LONGEST_REEXEC))
		return TRACE_NOTHING;
	return status->has_job_probes ? TRACE_UPROBES : TRACE_SIGNALS;
}

enum trace_source systemd_trace_source(struct systemd_trace *trace)
{
	struct status status = read_status(trace);

	return source_of(&status);
}

traced_job_vec systemd_trace_jobs(struct systemd_trace *trace, struct arena *arena)
{
	return systemd_ledger_jobs(trace->ledger, arena);
}

void systemd_trace_add_gaps(struct systemd_trace *trace, struct arena *arena, gap_vec *gaps)
{
	struct status status = read_status(trace);
	enum trace_source source = source_of(&status);
	struct gap gap = {.subject = "systemd"};

	if (source == TRACE_UPROBES)
		return;
	if (source == TRACE_SIGNALS) {
		gap.reason = GAP_SYSTEMD_PROBES;
		gap.detail = arena_printf(
			arena, "%s; jobs are followed by the bus's signals, which do not tell %s",
			status.why_no_probes, status.has_callers ? "their type" : "their type or who asked");
		gap.remedy = status.remedy;
	} else {
		gap.reason = GAP_SYSTEMD;
		gap.detail = arena_printf(arena, "cannot follow its jobs: %s",
		                          status.error ? strerror(-status.error) : "PID 1 does not answer");
		gap.remedy = status.error == -EACCES ? "run as root"
		                                     : "see what PID 1 waits for: cat /proc/1/stack";
		gap.blind = true;
	}
	gap_add(arena, gaps, gap);
}

const char *systemd_trace_why_no_probes(struct arena *arena, const char **ret_remedy)
{
	struct systemd_library library = systemd_library_examine(arena);

	*ret_remedy = library.remedy;
	return library.why_not;
}
