/* The internal steps of converting between a snapshot and the JSON of an evidence file. */
#pragma once

#include <jansson.h>

#include "model/snapshot.h"

/* Adds the snapshot's members to the document. */
void snapshot_encode(const struct snapshot *snapshot, json_t *document);
/* Returns NULL, or what is wrong and where. The message is in the snapshot's arena, like
 * all that is decoded. */
const char *snapshot_decode(const json_t *document, struct snapshot *ret);
/* Checks the invariants that analysis relies on and that span several values. Returns
 * NULL, or what is wrong. */
const char *snapshot_check(const struct snapshot *snapshot, struct arena *arena);
/* Returns the part of a snapshot that is saved: a shallow copy, whose changed parts are in the arena. If
 * `pids` is NULL, every process is kept. */
struct snapshot snapshot_excerpt(const struct snapshot *snapshot, const int_vec *pids, struct arena *arena);

/* Call it before decoding: converts the members of an older file to the shapes that the model has now. */
void document_upgrade(json_t *document);
/* Convert one thread's wait to and from the form that version 1 of the format gives it. */
void saved_wait_write(json_t *thread);
void saved_wait_read(json_t *thread);
/* Calls the function for each thread of each process, and for each kernel thread. */
void document_visit_threads(json_t *document, void (*visit)(json_t *thread));
