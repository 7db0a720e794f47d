/* How a kind of fact is read. model/fact_kinds.h names one `struct fact_reader` for each. */
#pragma once

#include "collect/collect.h"

/* Exactly one member is set. */
struct fact_reader {
	/* Reads a fact of a process into its holder. Returns 0 or a negative errno, from which the caller
	 * sets the fact's state. */
	int (*read)(struct process_reader *reader, const struct need *need, void *holder);
	/* For a fact that takes many samples. Gets all of a round's needs of that kind at once, so that they
	 * share the pauses between samples. Sets the facts' states itself. */
	void (*sample)(struct collector *collector, struct snapshot *snapshot, const need_vec *needs);
	/* Queries a systemd manager. Sets the fact's state itself. */
	void (*ask)(struct collector *collector, struct snapshot *snapshot, const struct need *need,
	            nsec_t deadline);
};

extern const struct fact_reader *const fact_readers[NEED_KINDS];

/* For a kind with a `read`. Does nothing if the fact has been asked for before. */
void fact_read(struct process_reader *reader, const struct need *need);
