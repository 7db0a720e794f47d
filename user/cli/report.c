#include <sys/resource.h>
#include <sys/stat.h>

#include "analyze/analyze.h"
#include "base/duration.h"
#include "cli/debug_chains.h"
#include "cli/report_folder.h"
#include "evidence/evidence.h"

#define MOST_MEMORY ((rlim_t)2 << 30)

/* A small evidence file can use one long stack in many findings, so the limits on the file do not bound the
 * memory of the report. */
static void limit_memory(void)
{
#ifndef __SANITIZE_ADDRESS__ /* ASan's shadow memory alone exceeds the limit */
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur > MOST_MEMORY)
		setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEMORY, limit.rlim_max});
#endif
}

/* Adds a gap if a lower --min-age needs facts that the evidence lacks: they were read only for the waits that
 * were old enough then, and nothing more can be read now. */
static void note_unread_facts(struct snapshot *snapshot, nsec_t saved_min_age)
{
	struct conclusion conclusion = analyze(snapshot);
	struct arena *arena = &conclusion.verdict.arena;

	if (conclusion.needs.count)
		gap_add(&snapshot->gaps_arena, &snapshot->gaps,
		        (struct gap){GAP_NOT_EXAMINED, "younger waits",
		                     arena_printf(arena,
		                                  "the evidence was saved with --min-age %s, and lacks facts "
		                                  "about them",
		                                  duration_format(arena, saved_min_age)),
		                     "run check again with this --min-age", .blind = true});
	verdict_free(&conclusion.verdict);
}

static int count_threads_in_scope(const struct snapshot *snapshot)
{
	size_t count = 0;

	vec_foreach(process, &snapshot->processes)
		count += process->in_scope ? process->threads.count : 0;
	return (int)count;
}

/* Evidence that was not saved for answers holds only the processes and facts that its findings rest on. */
static void ask_why(struct snapshot *snapshot)
{
	bool has_facts = snapshot->explains;
	struct conclusion conclusion;

	snapshot->explains = snapshot->asked = true;
	if (has_facts)
		return;
	conclusion = analyze(snapshot);
	if (conclusion.needs.count || count_threads_in_scope(snapshot) < snapshot->threads_in_scope)
		gap_add(&snapshot->gaps_arena, &snapshot->gaps,
		        (struct gap){GAP_NOT_EXAMINED, "waits outside the findings",
		                     "the evidence was saved for its findings, and lacks facts about them",
		                     "save it with `why --evidence FILE`", .blind = true});
	verdict_free(&conclusion.verdict);
}

static void adjust(struct snapshot *snapshot, const struct options *options)
{
	nsec_t saved_min_age = snapshot->min_age;

	if (options->has_min_age)
		snapshot->min_age = options->settings.min_age;
	if (snapshot->min_age < saved_min_age)
		note_unread_facts(snapshot, saved_min_age);
	if (options->why)
		ask_why(snapshot);
	if (options->redact)
		evidence_redact(snapshot);
}

int report_run(const struct options *options)
{
	cleanup(snapshot_free) struct snapshot snapshot = {};
	cleanup(verdict_free) struct verdict verdict = {};
	struct reporter *reporter;
	struct stat file;
	bool copy_failed;
	int status;

	limit_memory();
	if (stat(options->report_file, &file) == 0 && S_ISDIR(file.st_mode))
		return report_folder(options);
	if (evidence_load(options->report_file, &snapshot) < 0 ||
	    reporter_new(&options->report, &reporter) < 0)
		return EXIT_UNKNOWN;
	adjust(&snapshot, options);
	copy_failed = options->evidence_file && evidence_save(options->evidence_file, &snapshot, NULL) < 0;
	verdict = analyze(&snapshot).verdict;
	debug_chains(&snapshot);
	reporter_verdict(reporter, &verdict, NULL);
	status = reporter_finish(reporter, &snapshot.origin, -1);
	reporter_free(reporter);
	return copy_failed && status == EXIT_CLEAN ? EXIT_UNKNOWN : status;
}
