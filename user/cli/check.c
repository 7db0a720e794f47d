/* `check` and `why`, which make the same examination and differ in what they ask of it. */
#include "cli/check.h"

#include "cli/debug_chains.h"
#include "engine/scan/examination.h"
#include "evidence/evidence.h"

int check_and_report(const struct options *options, struct scanner *scanner, struct reporter *reporter)
{
	struct conclusion conclusion = examine(scanner);
	int status, saved = 0;

	if (options->redact) {
		evidence_redact(&scanner->snapshot);
		conclusion = scanner_reconsider(scanner, &conclusion);
	}
	if (options->evidence_file)
		saved = evidence_save(options->evidence_file, &scanner->snapshot, &conclusion.consulted);
	debug_chains(&scanner->snapshot);
	reporter_verdict(reporter, &conclusion.verdict, NULL);
	status = reporter_finish(reporter, &conclusion.verdict.origin, -1);
	verdict_free(&conclusion.verdict);
	return saved < 0 && status == EXIT_CLEAN ? EXIT_UNKNOWN : status;
}

int check_run(const struct options *options)
{
	cleanup(scanner_close) struct scanner scanner = {};
	cleanup(reporter_freep) struct reporter *reporter = NULL;

	if (reporter_new(&options->report, &reporter) < 0 ||
	    scanner_open(&scanner, &options->settings, 0) < 0)
		return EXIT_UNKNOWN;
	scanner.collector.scans_once = true;
	if (options->verb == COMMAND_WHY)
		scanner_ask_why(&scanner);
	/* So that `report --why` can answer from the evidence, when the processes are long gone. */
	scanner.snapshot.explains |= options->evidence_file && scanner.snapshot.scoped;
	return check_and_report(options, &scanner, reporter);
}
