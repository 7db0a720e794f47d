/* The files that a reporter keeps up to date. One that cannot be written is a gap in coverage, and is tried
 * again later. */
#pragma once

#include "output/settings.h"
#include "output/state/ledger.h"

struct files {
	struct arena arena;
	const char *state_path; /* each is NULL unless asked for */
	const char *evidence_dir;
	const char *metrics_path;
	int state_error;
	int evidence_error;
	int metrics_error;
	nsec_t evidence_retry;
};

/* Makes the folders. Fails, and logs why, if one cannot be written to. */
int files_open(struct files *files, const struct report_settings *settings);
void files_save_state(struct files *files, struct ledger *ledger, const struct origin *origin);
void files_save_evidence(struct files *files, struct ledger *ledger, const struct verdict_source *source,
                         const struct origin *origin);
void files_save_metrics(struct files *files, const char *text);
void files_add_gaps(const struct files *files, struct arena *arena, gap_vec *gaps);
