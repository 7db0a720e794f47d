#include "engine/scan/scanner.h"

#include "base/clock.h"
#include "base/log.h"
#include "collect/inner_ids.h"
#include "collect/look.h"
#include "collect/process/language.h"
#include "engine/scan/visibility.h"
#include "probe/tasks/task_iterator.h"
#include "target/live/live.h"
#include "target/live/origin.h"
#include "target/live/procfs.h"

/* A job's loop has to come round twice within this to be seen as one. */
#define WATCHED_JOB_WINDOW (10 * MINUTE)
enum {
	OBSERVATIONS_OF_A_JOB = 6, /* the same for a single scan, in multiples of --observe */
	MOST_ROUNDS = 1000,        /* each follows the waits one step further */
	MOST_LOOKS = 4
};

void scanner_add_gap(struct scanner *scanner, struct gap gap)
{
	gap_add(&scanner->snapshot.gaps_arena, &scanner->snapshot.gaps, gap);
}

static int list_threads_without_bpf(struct scanner *scanner)
{
	const struct target_backend *backend = scanner->collector.backend;
	int r = backend->list_threads(backend, &scanner->tasks);

	inner_ids_read(backend, &scanner->tasks);
	return r;
}

static void look(struct scanner *scanner, enum look kind)
{
	struct task_list *tasks = &scanner->tasks;
	int r;

	scanner->collector.look_began = clock_read(CLOCK_BOOTTIME);
	r = scanner->iterator ? task_iterator_read(scanner->iterator, tasks)
	                      : list_threads_without_bpf(scanner);
	if (r < 0 && r != -E2BIG && scanner->iterator) {
		task_iterator_close(take(scanner->iterator));
		scanner->bpf_error = r;
		r = list_threads_without_bpf(scanner);
	}
	scanner->collector.counter.iterator = scanner->iterator;
	scope_note_missed(&scanner->scope, &scanner->snapshot, tasks, r);
	look_merge(&scanner->snapshot, scanner->collector.backend->arch, tasks, kind);
	scope_regain_missed(&scanner->scope, &scanner->snapshot, tasks, r);
	scope_mark(&scanner->snapshot, scanner->settings);
	scanner->look_error = r;
	visibility_assess(scanner);
}

static void start_over(struct scanner *scanner, nsec_t deadline)
{
	struct snapshot *snapshot = &scanner->snapshot;

	scanner->deadline = deadline;
	scanner->lost_a_finding = false;
	arena_free(&scanner->collector.counter.arena);
	scanner->collector.counter.descriptions = (struct table){};
	arena_free(&snapshot->gaps_arena);
	snapshot->gaps = (gap_vec){};
	snapshot->origin.wall_offset = clock_wall_offset();
	snapshot->suspended = clock_read(CLOCK_BOOTTIME) - clock_now();
	look(scanner, LOOK_FIRST);
	language_schedule(snapshot);
}

static void find_members_of_units(struct scanner *scanner)
{
	cleanup(arena_free) struct arena arena = {};
	need_vec needs = scope_needs(&scanner->snapshot, &arena);

	if (needs.count) {
		collect(&scanner->collector, &scanner->snapshot, &needs, scanner->deadline);
		scope_mark(&scanner->snapshot, scanner->settings);
	}
	visibility_assess_units(scanner);
}

void scanner_begin(struct scanner *scanner, nsec_t deadline)
{
	start_over(scanner, deadline);
	find_members_of_units(scanner);
}

void scanner_ask_why(struct scanner *scanner)
{
	scanner->snapshot.explains = scanner->snapshot.asked = true;
	/* Leave half of --timeout for reading what the observed threads lead to. */
	if (scanner->collector.backend->is_live)
		scanner->snapshot.observe = MIN(scanner->settings->observe, scanner->settings->timeout / 2);
}

void scanner_extend(struct scanner *scanner, nsec_t deadline)
{
	gap_vec *gaps = &scanner->snapshot.gaps;
	size_t kept = 0;

	scanner->deadline = deadline;
	vec_foreach(gap, gaps)
		if (gap->reason != GAP_TIMEOUT)
			gaps->items[kept++] = *gap;
	gaps->count = kept;
}

int scanner_open(struct scanner *scanner, const struct settings *settings, nsec_t settle)
{
	struct snapshot *snapshot = &scanner->snapshot;
	nsec_t deadline = clock_now() + settings->timeout;
	int r = settings->needs_no_root ? 0 : visibility_require_privileges();

	scanner->settings = settings;
	scanner->collector.backend = live_backend();
	scanner->collector.job_observation = settings->observe;
	*snapshot = (struct snapshot){origin_read(),
	                              SNAPSHOT_REVISION,
	                              scanner->collector.backend->arch->name,
	                              .min_age = settings->min_age,
	                              .settle = settle,
	                              .job_window = settle ? WATCHED_JOB_WINDOW
	                                                   : OBSERVATIONS_OF_A_JOB * settings->observe,
	                              .own_pid = getpid(),
	                              .expects_refusals = settings->needs_no_root};
	scanner->no_procfs = procfs_gap();
	if (r == 0 && scanner->no_procfs) {
		scanner_add_gap(scanner, *scanner->no_procfs);
		return 0;
	}
	r = r ?: scope_open(&scanner->scope, snapshot, settings);
	if (r < 0)
		return r;
	scanner->bpf_error = task_iterator_open(&scanner->iterator);
	start_over(scanner, deadline);
	r = scope_take_pids(&scanner->scope, snapshot, &scanner->tasks, settings, scanner->look_error);
	if (r < 0)
		return r;
	scope_mark(snapshot, settings);
	visibility_assess(scanner);
	find_members_of_units(scanner);
	return 0;
}

void scanner_close(struct scanner *scanner)
{
	collect_end_scan(&scanner->collector);
	job_meters_prune(&scanner->collector.job_meters, true);
	libc_catalogue_free(&scanner->collector.libcs);
	kernel_sources_free(&scanner->collector.kernel);
	arena_free(&scanner->collector.counter.arena);
	arena_free(&scanner->scope.arena);
	task_iterator_close(scanner->iterator);
	task_list_free(&scanner->tasks);
	snapshot_free(&scanner->snapshot);
}

struct conclusion scanner_reconsider(const struct scanner *scanner, struct conclusion *old)
{
	verdict_free(&old->verdict);
	return analyze(&scanner->snapshot);
}

/* Keeps only the needs that may be met after the last look, when no look can confirm what is read. That is
 * safe for names, and for the descriptors of processes that started meanwhile, of which a busy
 * host always has more. */
static void keep_late_needs(need_vec *needs)
{
	size_t kept = 0;

	vec_foreach(need, needs)
		if (need_has(need->kind, SAFE_WHEN_LATE))
			needs->items[kept++] = *need;
	needs->count = kept;
}

static void give_up(struct scanner *scanner, struct conclusion *conclusion, bool out_of_time)
{
	struct arena *arena = &conclusion->verdict.arena;
	struct gap gap = {GAP_LIMIT, "the wait graph",
	                  arena_printf(arena, "a chain of waits is more than %d steps long", MOST_ROUNDS),
	                  .blind = true};

	if (out_of_time)
		gap = (struct gap){
			GAP_TIMEOUT, "this scan",
			arena_printf(arena, "time ran out with %zu facts unread", conclusion->needs.count),
			"raise --timeout, or narrow the scope with --pid or --unit", .blind = true};
	scanner_add_gap(scanner, gap);
	gap_add(arena, &conclusion->verdict.gaps, gap);
}

/* Returns whether anything was collected. */
static bool meet_needs(struct scanner *scanner, struct conclusion *conclusion, bool late)
{
	for (int round = 0;; round++) {
		if (late)
			keep_late_needs(&conclusion->needs);
		if (!conclusion->needs.count)
			return round;
		if (round == MOST_ROUNDS || clock_now() >= scanner->deadline) {
			give_up(scanner, conclusion, round < MOST_ROUNDS);
			return round;
		}
		log_debug("%zu needs, the first for the %s of pid %d", conclusion->needs.count,
		          fact_kinds[conclusion->needs.items[0].kind].name, conclusion->needs.items[0].pid);
		collect(&scanner->collector, &scanner->snapshot, &conclusion->needs, scanner->deadline);
		*conclusion = scanner_reconsider(scanner, conclusion);
	}
}

static bool needs_steady_waits(const struct conclusion *conclusion)
{
	vec_foreach(need, &conclusion->needs)
		if (need->kind == NEED_STEADY_WAIT)
			return true;
	return false;
}

/* Confirms the findings. A thread that has woken meanwhile has its wait sampled, and a further look must then
 * show that the other threads stayed put during the sampling too. */
static void look_again(struct scanner *scanner, struct conclusion *conclusion)
{
	for (int looks = 2;; looks++) {
		look(scanner, LOOK_AGAIN);
		*conclusion = scanner_reconsider(scanner, conclusion);
		if (looks == MOST_LOOKS || !needs_steady_waits(conclusion))
			return;
		meet_needs(scanner, conclusion, false);
	}
}

struct conclusion scanner_conclude(struct scanner *scanner)
{
	struct conclusion conclusion = analyze(&scanner->snapshot);
	bool collected = meet_needs(scanner, &conclusion, false);
	size_t found = conclusion.verdict.findings.count;

	/* If nothing was collected, every fact predates this scan's first look, which has
	 * already confirmed it. A core file would only show the same again. */
	if (found && collected && scanner->collector.backend->is_live) {
		collect_confirm_jobs(&scanner->collector, &scanner->snapshot);
		look_again(scanner, &conclusion);
		meet_needs(scanner, &conclusion, true);
		scanner->lost_a_finding = conclusion.verdict.findings.count < found;
	}
	language_note_suspects(&scanner->snapshot, &conclusion.suspects);
	collect_end_scan(&scanner->collector);
	return conclusion;
}
