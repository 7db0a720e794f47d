/* --evidence-dir: a file for each finding, in a folder of bounded size. */
#pragma once

#include "output/settings.h"
#include "output/state/ledger.h"

enum {
	EVIDENCE_MOST_FILES = 200,
	EVIDENCE_MOST_BYTES = 256 << 20
};

/* Writes the evidence files that are pending, and removes the oldest files of resolved findings to make room.
 * A file that fails stays pending. Returns the last error: -EDQUOT if open findings alone fill the folder. */
int evidence_dir_update(const char *directory, struct ledger *ledger, const struct verdict_source *source,
                        const struct origin *origin);
