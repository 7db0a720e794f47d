#include "base/log.h"
#include "base/text.h"
#include "cli/options.h"
#include "engine/doctor/trials.h"
#include "target/live/origin.h"

static int print_table(struct arena *arena, const trial_vec *trials)
{
	bool has_gap = false;

	vec_foreach(trial, trials) {
		printf("%-8s %-11s %s\n",
		       !trial->has_gap    ? "ok"
		       : trial->gap.blind ? "GAP"
		                          : "limited",
		       trial->topic, text_printable(arena, trial->outcome));
		if (trial->gap.remedy)
			printf("%20s Remedy: %s\n", "", text_printable(arena, trial->gap.remedy));
		has_gap |= trial->gap.blind;
	}
	if (fflush(stdout) < 0 && errno != EPIPE) {
		log_errno(errno, "cannot write to standard output");
		return EXIT_UNKNOWN;
	}
	return has_gap ? EXIT_UNKNOWN : EXIT_CLEAN;
}

/* What works is in the `ready` record, and each gap is a `coverage` record. */
static int print_records(const struct options *options, struct verdict *verdict, const trial_vec *trials)
{
	cleanup(reporter_freep) struct reporter *reporter = NULL;
	string_vec working = {};

	if (reporter_new(&options->report, &reporter) < 0)
		return EXIT_UNKNOWN;
	vec_foreach(trial, trials)
		if (trial->has_gap)
			gap_add(&verdict->arena, &verdict->gaps, trial->gap);
		else
			vec_push(&verdict->arena, &working,
			         arena_printf(&verdict->arena, "%s: %s", trial->topic, trial->outcome));
	reporter_ready(reporter, &verdict->origin, &working);
	reporter_verdict(reporter, verdict, NULL);
	return reporter_finish(reporter, &verdict->origin, -1);
}

int doctor_run(const struct options *options)
{
	cleanup(verdict_free) struct verdict verdict = {.origin = origin_read()};
	trial_vec trials = {};

	if (doctor_try_all(&options->settings, &verdict.arena, &trials) < 0)
		return EXIT_UNKNOWN;
	return options->report.format == FORMAT_JSON ? print_records(options, &verdict, &trials)
	                                             : print_table(&verdict.arena, &trials);
}
