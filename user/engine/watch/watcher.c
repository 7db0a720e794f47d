#include "engine/watch/watcher.h"

#include <malloc.h>
#include <sys/mman.h>

#include "analyze/explain/absence.h"
#include "base/clock.h"
#include "base/text.h"
#include "collect/process/language.h"
#include "engine/watch/event_intake.h"
#include "engine/watch/history.h"
#include "engine/watch/user_cache.h"
#include "evidence/evidence.h"
#include "probe/loader.h"
#include "unwind/unwind.h"

/* A younger wait is left for a later scan. Most waits end sooner, and so are never read. */
#define SETTLE (300 * MSEC)
/* What a scan has not read by then is left for the next, unless a new finding would be
 * reported without it. */
#define LONGEST_SCAN (10 * SECOND)
#define BETWEEN_TRIMS (20 * SECOND)

/* The context for the verdict source's callbacks, while one verdict is being reported. */
struct report_context {
	const struct watcher *watcher;
	const struct conclusion *conclusion;
	struct last_verdict next;
};

static void report_ready(struct watcher *watcher)
{
	cleanup(arena_free) struct arena arena = {};
	enum trace_source source = watcher->trace ? systemd_trace_source(watcher->trace) : TRACE_NOTHING;
	struct origin origin = watcher->scanner.snapshot.origin;
	string_vec phrases = {};

	vec_push(&arena, &phrases, watcher->scanner.iterator ? "the task iterator" : "/proc");
	probing_describe(&watcher->probing, &arena, &phrases);
	if (source != TRACE_NOTHING)
		vec_push(&arena, &phrases,
		         source == TRACE_UPROBES ? "uprobes on systemd" : "systemd's signals");
	origin.now = clock_now();
	reporter_ready(watcher->reporter, &origin, &phrases);
}

void watcher_prepare(struct watcher *watcher, const struct settings *settings, struct reporter *reporter)
{
	*watcher = (struct watcher){.reporter = reporter,
	                            .queue = event_queue_new(),
	                            .finish_by = INT64_MAX,
	                            .scan_is_begun = true};
	probing_open(&watcher->probing, watcher->queue, settings);
}

static bool catalogue_libc(struct scanner *scanner, const char *path)
{
	const struct libc_entry *entry;
	cleanup(closep) int fd = libc_catalogue_open(&scanner->collector.libcs, path, &entry);

	return fd >= 0;
}

int watcher_open(struct watcher *watcher, const struct settings *settings, const char *command_libc)
{
	struct scanner *scanner = &watcher->scanner;
	/* Do this first, while the kernel's types are loaded in the background: the scanner would
	 * only wait for them. */
	bool has_libc = command_libc && catalogue_libc(scanner, command_libc);
	int r = scanner_open(scanner, settings, SETTLE);

	if (scanner->no_procfs)
		return r;
	vec_foreach(path, &settings->libcs)
		r = r ?: probing_add_file(&watcher->probing, scanner, *path);
	if (r < 0)
		return r;
	if (has_libc)
		probing_add_file(&watcher->probing, scanner, command_libc);
	probing_update(&watcher->probing, scanner);
	if (scanner->snapshot.scope_has_systemd)
		watcher->trace = systemd_trace_start(watcher->queue, settings->probes != PROBES_OFF);
	if (watcher->reporter)
		report_ready(watcher);
	return 0;
}

void watcher_close(struct watcher *watcher)
{
	if (!watcher->queue)
		return;
	probing_close(&watcher->probing);
	if (watcher->trace)
		systemd_trace_stop(watcher->trace);
	scanner_close(&watcher->scanner);
	loader_await_removals();
	event_queue_free(watcher->queue);
	arena_free(&watcher->systemd_cache.arena);
	arena_free(&watcher->last_verdict.arena);
}

static bool is_shown(const struct snapshot *snapshot, const struct event *event)
{
	return !snapshot->scoped || !event->unit || strings_contain(&snapshot->scope_units, event->unit) ||
	       (event->caller_unit && strings_contain(&snapshot->scope_units, event->caller_unit));
}

static void take_events(struct watcher *watcher)
{
	struct snapshot *snapshot = &watcher->scanner.snapshot;
	struct event_batch batch = event_queue_take(watcher->queue);
	struct origin origin = snapshot->origin;

	origin.now = clock_now();
	event_intake_filter(&batch, &watcher->scanner.collector, snapshot);
	vec_foreach(queued, &batch.events) {
		const struct event *event = &queued->event;

		vec_push(&snapshot->history_arena, &snapshot->history,
		         event_copy(&snapshot->history_arena, event));
		systemd_cache_note_event(&watcher->systemd_cache, event);
		if (watcher->scanner.settings->all_events && is_shown(snapshot, event))
			reporter_event(watcher->reporter, &origin, event);
		watcher->is_urgent |= event_is_odd_unlock(event);
	}
	if (batch.lost && watcher->reporter)
		reporter_events_lost(watcher->reporter, &origin, batch.lost);
	if (batch.lost)
		watcher->systemd_cache.all_read = 0;
	arena_free(&batch.arena);
}

bool watcher_read_events(struct watcher *watcher)
{
	take_events(watcher);
	unwinder_flush();
	return watcher->is_urgent;
}

static bool explain_absence(void *context, const struct finding *finding, enum resolution *ret)
{
	struct report_context *reporting = context;
	const struct snapshot *snapshot = &reporting->watcher->scanner.snapshot;
	const nsec_t *known = table_get_string(&reporting->watcher->last_verdict.absent_since, finding->id);
	nsec_t since = known ? *known : snapshot->origin.now;

	table_set_string(&reporting->next.arena, &reporting->next.absent_since, finding->id,
	                 arena_copy(&reporting->next.arena, &since, sizeof(since)));
	return absence_explain(snapshot, &reporting->conclusion->verdict.gaps, finding,
	                       snapshot->origin.now - since, ret);
}

static char *make_evidence(void *context, unused const struct finding *finding, const struct origin *origin)
{
	const struct report_context *reporting = context;
	struct snapshot snapshot = reporting->watcher->scanner.snapshot;

	snapshot.origin = *origin;
	return evidence_encode(&snapshot, &reporting->conclusion->consulted);
}

static void report_verdict(struct watcher *watcher, const struct conclusion *conclusion)
{
	struct report_context reporting = {.watcher = watcher, .conclusion = conclusion};

	if (watcher->reporter)
		reporter_verdict(watcher->reporter, &conclusion->verdict,
		                 &(struct verdict_source){&reporting, explain_absence, make_evidence});
	else
		watcher->judge(watcher->judge_context, &watcher->scanner.snapshot, &conclusion->verdict);
	vec_foreach(finding, &conclusion->verdict.findings)
		table_set_string(&reporting.next.arena, &reporting.next.found, finding->id,
		                 (void *)((uintptr_t)finding->certainty + 1));
	arena_free(&watcher->last_verdict.arena);
	watcher->last_verdict = reporting.next;
}

static bool has_new_finding(const struct watcher *watcher, const struct verdict *verdict)
{
	vec_foreach(finding, &verdict->findings)
		if ((uintptr_t)table_get_string(&watcher->last_verdict.found, finding->id) <=
		    finding->certainty)
			return true;
	return false;
}

static void begin(struct watcher *watcher, nsec_t deadline)
{
	struct scanner *scanner = &watcher->scanner;

	libc_probes_flush(watcher->probing.probes);
	take_events(watcher);
	watcher->is_urgent = false;
	if (watcher->scan_is_begun)
		scanner->deadline = deadline;
	else
		scanner_begin(scanner, deadline);
	/* This scan is the last to have the history of a process that the look has missed, so it needs the
	 * exit of one that ended just now. */
	libc_probes_flush(watcher->probing.probes);
	take_events(watcher);
	event_intake_mark_traced(&scanner->snapshot);
	if (!watcher->scan_is_begun)
		probing_update(&watcher->probing, scanner);
	watcher->scan_is_begun = false;
	collect_expire_activities(&scanner->snapshot);
	systemd_cache_refresh(&watcher->systemd_cache, &scanner->snapshot, watcher->trace);
	systemd_cache_date_jobs(&scanner->snapshot, watcher->trace);
	if (watcher->trace)
		systemd_trace_add_gaps(watcher->trace, &scanner->snapshot.gaps_arena,
		                       &scanner->snapshot.gaps);
}

/* Completes a conclusion that has a new finding. Such a finding must not rest on jobs cached from an earlier
 * scan. And it is reported only once, so it must include the events that were traced while its
 * facts were being read. */
static struct conclusion complete_new_findings(struct watcher *watcher, struct conclusion conclusion,
                                               nsec_t deadline)
{
	struct scanner *scanner = &watcher->scanner;

	if (clock_now() < deadline)
		scanner_extend(scanner, deadline);
	language_defer_none(&scanner->snapshot);
	if (user_cache_forget_jobs(&scanner->snapshot) || watcher->systemd_cache.jobs_are_cached) {
		verdict_free(&conclusion.verdict);
		systemd_cache_forget_jobs(&watcher->systemd_cache, &scanner->snapshot);
		conclusion = scanner_conclude(scanner);
	}
	libc_probes_flush(watcher->probing.probes);
	take_events(watcher);
	systemd_cache_date_jobs(&scanner->snapshot, watcher->trace);
	conclusion = scanner_reconsider(scanner, &conclusion);
	if (!conclusion.needs.count)
		return conclusion;
	verdict_free(&conclusion.verdict);
	return scanner_conclude(scanner);
}

/* khugepaged would fill the holes that a trim has made, 2 MB at a time. PR_SET_THP_DISABLE is not used, since
 * a watched command would inherit it. */
static void keep_heap_in_small_pages(void)
{
	uintptr_t end = (uintptr_t)sbrk(0), start = (end - mallinfo2().arena) & -(uintptr_t)getpagesize();

	madvise((void *)start, end - start, MADV_NOHUGEPAGE);
}

/* After a burst of work, malloc keeps freed memory that lies below any live block, unless it is trimmed. */
static void return_free_memory(struct watcher *watcher, nsec_t now)
{
	if (watcher->next_trim > now)
		return;
	keep_heap_in_small_pages();
	malloc_trim(0);
	watcher->next_trim = now + BETWEEN_TRIMS;
}

/* On a large host scans are seconds apart, and a stall that has been seen coming need not wait for
 * the next. */
static nsec_t next_pause(const struct watcher *watcher, nsec_t stall_due_at)
{
	const struct scanner *scanner = &watcher->scanner;
	nsec_t shortest = pace_shortest_interval(&watcher->pace);
	nsec_t usual = pace_interval(&watcher->pace, &scanner->snapshot,
	                             scanner->tasks.count - scanner->snapshot.kernel_threads.count);

	if (watcher->is_urgent)
		return shortest;
	return stall_due_at ? MIN(usual, MAX(stall_due_at - scanner->snapshot.origin.now, shortest)) : usual;
}

nsec_t watcher_scan(struct watcher *watcher, bool last)
{
	struct scanner *scanner = &watcher->scanner;
	nsec_t began = clock_now(), spent = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	nsec_t deadline = MIN(began + scanner->settings->timeout, watcher->finish_by);
	struct conclusion conclusion;

	if (last)
		scanner->snapshot.settle = 1;
	begin(watcher, MIN(deadline, began + LONGEST_SCAN));
	conclusion = scanner_conclude(scanner);
	if (has_new_finding(watcher, &conclusion.verdict))
		conclusion = complete_new_findings(watcher, conclusion, deadline);
	report_verdict(watcher, &conclusion);
	job_meters_prune(&scanner->collector.job_meters, false);
	history_prune(&scanner->snapshot, &conclusion.verdict);
	verdict_free(&conclusion.verdict);
	unwinder_flush();
	return_free_memory(watcher, began);
	pace_record(&watcher->pace, clock_read(CLOCK_PROCESS_CPUTIME_ID) - spent);
	return next_pause(watcher, conclusion.stall_due_at);
}

void watcher_begin_examination(struct watcher *watcher)
{
	watcher->scanner.snapshot.settle = 0;
	begin(watcher, clock_now() + watcher->scanner.settings->timeout);
}
