#include "analyze/analyze.h"
#include "cli/options.h"
#include "evidence/evidence.h"

int report_run(const struct options *options)
{
	cleanup(snapshot_free) struct snapshot snapshot = {};
	struct conclusion conclusion;
	struct reporter *reporter;
	int status, r = 0;

	if (evidence_load(options->report_file, &snapshot) < 0 ||
	    reporter_new(&options->report, &reporter) < 0)
		return EXIT_UNKNOWN;
	if (options->has_min_age)
		snapshot.min_age = options->settings.min_age;
	if (options->redact)
		evidence_redact(&snapshot);
	conclusion = analyze(&snapshot);
	if (options->evidence_file)
		r = evidence_save(options->evidence_file, &snapshot, &conclusion.consulted);
	reporter_verdict(reporter, &conclusion.verdict, NULL);
	status = reporter_finish(reporter, &snapshot.origin, -1);
	reporter_free(reporter);
	verdict_free(&conclusion.verdict);
	return r < 0 && status == EXIT_CLEAN ? EXIT_UNKNOWN : status;
}
