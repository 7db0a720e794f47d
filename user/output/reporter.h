/* Everything that leaves hangsnoop: records on stdout, the journal, metrics and evidence files. It keeps
 * the open findings, so that each is told once and then resolved. */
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

struct reporter;

/* Says why on failure, as for a bad accept file or an address that is in use. */
int reporter_new(const struct report_settings *settings, struct reporter **ret);
void reporter_free(struct reporter *reporter);
DEFINE_CLEANUP(struct reporter *, reporter_free)

/* `probes` says what is attached, a phrase each. */
void reporter_ready(struct reporter *reporter, const struct origin *origin, const string_vec *probes);
void reporter_event(struct reporter *reporter, const struct origin *origin, const struct event *event);
void reporter_events_lost(struct reporter *reporter, const struct origin *origin, uint64_t count);
/* A finished scan. The witness may be NULL unless the reporter is continuous. */
void reporter_verdict(struct reporter *reporter, const struct verdict *verdict,
                      const struct verdict_source *source);
/* Reads the accept file again. */
void reporter_reload(struct reporter *reporter);
/* Writes the summary, and returns the exit status for the worst that was seen. A command_status below 0
 * means that there was no command. */
int reporter_finish(struct reporter *reporter, const struct origin *origin, int command_status);
