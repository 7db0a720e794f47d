/* tell_habits PID...: observes those processes, and prints the habit of each thread as a line of fields that
 * tabs separate. With HANGSNOOP_DEBUG=1 it also prints what the habit rests on. */
#include "analyze/why/habit.h"
#include "base/log.h"
#include "engine/scan/scanner.h"

static void print_activity(const struct activity *activity)
{
	log_debug("%d: %d of %d looks running, %" PRId64 " sleeps, %d states in %d samples", activity->tid,
	          activity->looks_running, activity->looks, activity->sleeps, activity->states,
	          activity->samples);
	vec_foreach(call, &activity->calls)
		log_debug("  %" PRId64 " x %s %s %s: errno %d, total %" PRId64, call->count,
		          call->child ?: "", call->name,
		          call->awaited.count ? call->awaited.items->descriptor.path ?: "" : "", call->error,
		          call->total);
	vec_foreach(runs, &activity->children)
		log_debug("  %" PRId64 " x %s, %" PRId64 " failed", runs->count, runs->program,
		          runs->failures);
}

static void print_habits(struct analysis *analysis, const struct process *process)
{
	static const char *const kinds[] = {[HABIT_UNKNOWN] = "unknown",
	                                    [HABIT_TICKS] = "ticks",
	                                    [HABIT_POLLS] = "polls",
	                                    [HABIT_SPINS] = "spins",
	                                    [HABIT_WORKS] = "works"};

	vec_foreach(activity, &process->activities.of_threads)
		print_activity(activity);
	vec_foreach(thread, &process->threads) {
		struct habit habit = habit_of(analysis, process, thread);

		printf("%d\t%s\t%s\t%s\n", thread->tid, kinds[habit.kind], habit.phrase ?: "",
		       habit.note ?: "");
	}
}

int main(int argc, char **argv)
{
	struct settings settings = {.needs_no_root = true, .timeout = MINUTE, .observe = 2 * SECOND};
	cleanup(arena_free) struct arena arena = {};
	struct scanner scanner = {};
	struct conclusion conclusion;
	struct analysis analysis;
	need_vec needs = {};

	for (int i = 1; i < argc; i++) {
		int pid = (int)strtol(argv[i], NULL, 10);

		vec_push(&arena, &settings.pids, pid);
		vec_push(&arena, &needs, (struct need){NEED_ACTIVITIES, .pid = pid});
	}
	if (argc < 2 || scanner_open(&scanner, &settings, 0) < 0)
		return 2;
	scanner_ask_why(&scanner);
	collect(&scanner.collector, &scanner.snapshot, &needs, scanner.deadline);
	analysis = analysis_begin(&scanner.snapshot, &conclusion);
	vec_foreach(need, &needs)
		print_habits(&analysis, snapshot_find_process(&scanner.snapshot, need->pid));
	log_debug("observed for %" PRId64 " ms", scanner.collector.observed / MSEC);
	verdict_free(&conclusion.verdict);
	scanner_close(&scanner);
	return 0;
}
