/* A *digest* sorts the answers of a verdict for a person: those that explain something, and the idle and
 * sleeping threads, which only need counting. */
#pragma once

#include "model/verdict.h"

/* Threads that are idle or sleep in the same way. */
struct resting {
	const struct answer *first;
	int64_t threads;
};

struct digest {
	VEC(const struct answer *) active; /* in the verdict's order */
	VEC(struct resting) resting;       /* likewise */
	const char *headline;              /* NULL if findings are the whole answer, as no thread waits */
};

struct digest digest_of(struct arena *arena, const struct verdict *verdict);
/* "12 threads are idle, waiting for clients on port 8080" */
const char *digest_describe(struct arena *arena, const struct resting *resting);
