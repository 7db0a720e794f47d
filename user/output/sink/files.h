/* The files that a reporter keeps up to date. One that cannot be written is a gap in coverage, and is tried
 * again later. */
#pragma once

#include "output/sink/evidence_dir.h"

struct files {
	struct arena arena;
	const char *state_path; /* each path is NULL unless asked for */
	const char *metrics_path;
	struct evidence_dir evidence;
	struct file_writer state_writer;
	struct file_writer metrics_writer;
	int state_error;
	int evidence_error;
	int metrics_error;
	nsec_t evidence_retry;
};

/* Makes the folders. Fails, and logs why, if one cannot be written to. */
int files_open(struct files *files, const struct report_settings *settings);
void files_close(struct files *files);
/* Call it before the files of a scan are saved. */
void files_note_verdict(struct files *files, const struct verdict *verdict);
void files_save_state(struct files *files, struct ledger *ledger, const struct origin *origin);
void files_save_evidence(struct files *files, struct ledger *ledger, const struct verdict_source *source,
                         const struct origin *origin);
void files_save_metrics(struct files *files, const char *text);
void files_add_gaps(const struct files *files, struct arena *arena, gap_vec *gaps);
