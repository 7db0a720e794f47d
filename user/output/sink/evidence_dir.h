/* --evidence-dir: a file for each finding, in a folder of bounded size. */
#pragma once

#include "output/settings.h"
#include "output/sink/file_writer.h"
#include "output/state/ledger.h"

enum {
	EVIDENCE_MOST_FILES = 200,
	EVIDENCE_MOST_BYTES = 256 << 20
};

struct evidence_dir {
	const char *path;
	struct file_writer writer;
	/* Evidence of a stall of the folder's own filesystem, which can be written only once the stall is
	 * over. */
	struct arena arena;
	VEC(struct kept_evidence) kept;
};

/* Writes the evidence files that are pending, and removes the oldest files of resolved findings to make room.
 * A file that fails stays pending. Returns the last error: -EDQUOT if open findings alone fill the folder. */
int evidence_dir_update(struct evidence_dir *directory, struct ledger *ledger,
                        const struct verdict_source *source, const struct origin *origin);
/* "hangsnoop-ID.json" */
const char *evidence_dir_file_name(struct arena *arena, const struct finding *finding);
/* Whether this names the temporary file of a save that is under way, or that a kill cut short. */
bool evidence_dir_is_unfinished(const char *name);
