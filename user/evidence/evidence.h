/* *Evidence* is a snapshot saved as a versioned JSON file, which replays to the same
 * findings on any machine. */
#pragma once

#include "model/snapshot.h"

/* Both limits apply to writing as well as to reading. */
enum {
	EVIDENCE_FILE_BYTES = 32 << 20,
	EVIDENCE_FILE_VALUES = 2000000
};

/* Keeps only the processes whose pids are in `consulted`, or all if that is NULL. Returns text from malloc(),
 * or NULL if it would exceed the limits. */
char *evidence_encode(const struct snapshot *snapshot, const int_vec *consulted);
/* Writes the file atomically, with mode 0600. Logs why on failure. */
int evidence_save(const char *path, const struct snapshot *snapshot, const int_vec *consulted);
/* The text is untrusted. Returns NULL on success. Otherwise it leaves the snapshot empty and returns the
 * reason, in the arena, worded to follow the file's name: "is empty". */
const char *evidence_parse(struct arena *arena, const char *text, size_t size, struct snapshot *ret);
/* Logs why if the file is refused. */
int evidence_load(const char *path, struct snapshot *ret);
/* Removes command lines and the host's name. Analyse the snapshot again afterwards: the findings keep their
 * ids and fingerprints. */
void evidence_redact(struct snapshot *snapshot);
