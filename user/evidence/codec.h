/* Between a snapshot and the members of an evidence file. */
#pragma once

#include <jansson.h>

#include "model/snapshot.h"

/* Adds the snapshot's members to the document. */
void snapshot_encode(const struct snapshot *snapshot, json_t *document);
/* Returns NULL, or what is wrong and where. That text is in the snapshot's arena, like all that is read. */
const char *snapshot_decode(const json_t *document, struct snapshot *ret);
/* What analysis relies on and no single value shows. Returns NULL, or what is wrong. */
const char *snapshot_check(const struct snapshot *snapshot, struct arena *arena);
/* What is saved of a snapshot: a view of it, with its own parts in the arena. NULL keeps every process. */
struct snapshot snapshot_excerpt(const struct snapshot *snapshot, const int_vec *pids, struct arena *arena);

/* Before decoding: gives the members of an older file the shapes that the model has now. */
void document_upgrade(json_t *document);
/* Between one thread's wait as the schema has it, and as version 1 of the format does. */
void saved_wait_write(json_t *thread);
void saved_wait_read(json_t *thread);
/* Calls the function for each thread of each process, and for each kernel thread. */
void document_visit_threads(json_t *document, void (*visit)(json_t *thread));
