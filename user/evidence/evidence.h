/* A snapshot as a versioned JSON file, which replays to the same findings on any machine. */
#pragma once

#include "model/snapshot.h"

/* Both hold for writing as for reading. */
enum {
	EVIDENCE_FILE_BYTES = 32 << 20,
	EVIDENCE_FILE_VALUES = 2000000
};

/* Keeps only the processes whose pids are `consulted`, or all if that is NULL. The text is from malloc(), or
 * NULL if it would be past the limits. */
char *evidence_encode(const struct snapshot *snapshot, const int_vec *consulted);
/* Writes it whole or not at all, with mode 0600, and says why if it cannot. */
int evidence_save(const char *path, const struct snapshot *snapshot, const int_vec *consulted);
/* The text is untrusted. Returns NULL, or the rest of a sentence about the file that says why it is refused;
 * that is in the arena, and the snapshot is then empty. */
const char *evidence_parse(struct arena *arena, const char *text, size_t size, struct snapshot *ret);
/* Says why if the file is refused. */
int evidence_load(const char *path, struct snapshot *ret);
/* Leaves out arguments and the host's name. Analyse it again afterwards: ids and fingerprints will be the
 * same. */
void evidence_redact(struct snapshot *snapshot);
