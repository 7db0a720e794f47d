/* The *reporter* handles everything that leaves hangsnoop: records on stdout, the journal, metrics and
 * evidence files. It tracks the open findings, so that each is reported once and later resolved. */
#pragma once

#include "output/settings.h"

struct reporter;

/* Logs why on failure, as for a bad accept file or an address that is in use. */
int reporter_new(const struct report_settings *settings, struct reporter **ret);
void reporter_free(struct reporter *reporter);
DEFINE_CLEANUP(struct reporter *, reporter_free)

/* `probes` has one phrase for each thing that is attached. */
void reporter_ready(struct reporter *reporter, const struct origin *origin, const string_vec *probes);
void reporter_event(struct reporter *reporter, const struct origin *origin, const struct event *event);
void reporter_events_lost(struct reporter *reporter, const struct origin *origin, uint64_t count);
/* Those of the gaps that the accept file lists are no longer blind. */
void reporter_accept_gaps(const struct reporter *reporter, struct verdict *verdict);
/* Reports a finished scan. The source may be NULL unless the reporter is continuous. */
void reporter_verdict(struct reporter *reporter, const struct verdict *verdict,
                      const struct verdict_source *source);
/* Reads the accept file again. */
void reporter_reload(struct reporter *reporter);
/* Writes the summary, and returns the exit status for the worst result of the run. A command_status below 0
 * means that there was no command. */
int reporter_finish(struct reporter *reporter, const struct origin *origin, int command_status);
