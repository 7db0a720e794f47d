/* The reporter's settings, and the callbacks through which it asks about a verdict. */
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
	const char *command; /* "why", "check", "run", "watch", "audit" or "report" */
	bool continuous;     /* many verdicts will come, and a slow reader must not delay them */
	bool unattended;     /* it runs as a service, whose log must be silent on a healthy host */
	bool to_stderr;      /* stdout belongs to a command */
	enum format format;
	enum certainty fail_on;
	bool journal;
	const char *accept_file;
	const char *evidence_dir;
	const char *state_dir; /* where open findings are kept across restarts */
	const char *metrics_listen;
	const char *metrics_file;
};

/* A *verdict source* answers the reporter's questions on behalf of whoever made a verdict. */
struct verdict_source {
	void *context;
	/* Called for an open finding that is missing from this verdict. Returns true and says how it was
	 * resolved, or false to keep it open for now. */
	bool (*explain_absence)(void *context, const struct finding *finding, enum resolution *ret);
	/* Returns the evidence file's text, from malloc(); NULL if it would be too large. `origin` is the one
	 * that the records use, so that a replay shows the same times. */
	char *(*evidence)(void *context, const struct finding *finding, const struct origin *origin);
};
