/* The lines that `report DIR` prints, as text or as JSON records. Each is printable, and ends in a newline.
 */
#pragma once

#include "output/settings.h"
#include "output/state/tally.h"

struct listing_totals {
	struct tally tally; /* `scans` counts the files that were read */
	int64_t unreadable; /* files */
};

/* A line for one finding in the verdict of an evidence file, or for the file itself if `finding` is NULL. */
const char *listing_line(struct arena *arena, enum format format, const char *path,
                         const struct verdict *verdict, const struct finding *finding);
const char *listing_summary(struct arena *arena, enum format format, const char *folder,
                            const struct listing_totals *totals);
