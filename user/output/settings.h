/* What a command asks of the reporter, and what the reporter may ask back. */
#pragma once

#include "model/verdict.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_DOT,
	FORMAT_HTML
};
enum {
	EXIT_CLEAN,
	EXIT_SUSPECTED,
	EXIT_PROVEN,
	EXIT_UNKNOWN
};

struct report_settings {
	const char *command; /* "check", "watch", "audit" or "report" */
	bool continuous;     /* many verdicts will come, and a slow reader must not hold them up */
	enum format format;
	enum certainty fail_on;
	bool journal;
	const char *accept_file;
	const char *evidence_dir;
	const char *state_dir; /* where open findings outlive a restart */
	const char *metrics_listen;
	const char *metrics_file;
};

/* What a reporter asks of whoever made a verdict. */
struct verdict_source {
	void *context;
	/* An open finding is missing from this verdict. Returns false to keep it open for now. */
	bool (*explain_absence)(void *context, const struct finding *finding, enum resolution *ret);
	/* The evidence file's text, from malloc(); NULL if it would be too large. With the origin that
	 * records use, it replays to the same times. */
	char *(*evidence)(void *context, const struct finding *finding, const struct origin *origin);
};
