/* A snapshot as a versioned JSON file, which replays to the same findings on any machine. */
#pragma once

#include "model/snapshot.h"

/* Keeps only the processes whose pids are `consulted`. The text is from malloc(). */
char *evidence_encode(const struct snapshot *snapshot, const int_vec *consulted);
/* Writes it whole or not at all, with mode 0600, and says why if it cannot. */
int evidence_save(const char *path, const struct snapshot *snapshot, const int_vec *consulted);
/* The file is untrusted. Says why if it is refused. */
int evidence_load(const char *path, struct snapshot *ret);
/* Leaves out arguments and host names. */
void evidence_redact(struct snapshot *snapshot);
