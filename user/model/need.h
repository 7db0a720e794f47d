/* A *need* is a request for a fact (model/fact.h) that analysis wants and the snapshot lacks. This file also
 * says where each kind of fact is stored, and how long it stays valid. */
#pragma once

#include "base/arena.h"
#include "model/fact.h"
#include "model/fact_kinds.h"

#define AS_ENUMERATOR(id, ...) NEED_##id,
enum need_kind {
	FACT_KIND_TABLE(AS_ENUMERATOR) NEED_KINDS
};
#undef AS_ENUMERATOR

#define NEED_BIT(kind) ((uint64_t)1 << (kind))
_Static_assert(NEED_KINDS <= 64, "a set of kinds is one word");

struct need {
	enum need_kind kind;
	int pid; /* of the process, or of the manager */
	int tid;
	uint64_t which; /* a lock's address, a job's id, an awaited descriptor's index, a uid, an open file */
	const char *unit;
	const char *other_unit;
};

typedef VEC(struct need) need_vec;

/* The struct that a fact is a member of. */
enum fact_holder {
	HELD_BY_process,
	HELD_BY_thread,
	HELD_BY_lock_words,
	HELD_BY_awaited,
	HELD_BY_manager,
	HELD_BY_job,
	HELD_BY_unit
};

/* How long a fact stays true. These are bits, so that several can be forgotten at once. */
enum fact_lifetime {
	FOR_ONE_SCAN = 1 << 0, /* other processes can change it */
	UNTIL_THREAD_RUNS = 1 << 1,
	UNTIL_PROCESS_RUNS = 1 << 2, /* until any thread of the process runs */
	UNTIL_EXEC = 1 << 3,
	WITH_KERNEL_VIEW = 1 << 4, /* one scan too, but most scans read none and so have none to forget */
	UNTIL_STALE = 1 << 5       /* engine/watch/systemd_cache.c decides when */
};

enum fact_trait {
	DETAIL_ONLY = 1 << 0,    /* failing to read it cannot hide a hang, so its gap is not blind */
	SAFE_WHEN_LATE = 1 << 1, /* safe to read after a scan's last look, when no look can confirm it */
	KEEPS_PARTS = 1 << 2,    /* the partial result of a failed read is kept until the next try */
	READ_LAST = 1 << 3,      /* read after the other facts of the same round, which its reader uses */
	READ_FIRST = 1 << 4, /* read in a round of its own, since it shows which other reads would block */
	OF_KERNEL = 1 << 5,  /* kernel threads have it too */
	IN_MEMORY =
		1 << 6 /* its reader goes only through the target's back end, so a core file can give it */
};

struct fact_kind {
	const char *name;
	enum fact_holder holder;
	size_t fact_offset;
	size_t value_offset;
	size_t value_end;
	enum fact_lifetime lifetime;
	unsigned traits;
};

extern const struct fact_kind fact_kinds[NEED_KINDS];

static inline bool need_has(enum need_kind kind, enum fact_trait trait)
{
	return fact_kinds[kind].traits & trait;
}

static inline bool need_is_of_manager(const struct need *need)
{
	enum fact_holder holder = fact_kinds[need->kind].holder;

	return holder == HELD_BY_manager || holder == HELD_BY_job || holder == HELD_BY_unit;
}

/* For both functions, `holder` points to the struct that the kind's row in model/fact_kinds.h names. */
struct fact *fact_in(void *holder, enum need_kind kind);
/* Resets the fact to FACT_UNASKED and zeroes its value. The caller frees the memory that the
 * value pointed to. */
void fact_forget(void *holder, enum need_kind kind);
