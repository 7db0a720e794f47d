/* The wait graph. An edge says "waits for". */
#pragma once

#include "model/finding.h"
#include "model/snapshot.h"

/* Each level assumes more than the one before, so more is stuck at it. */
enum level {
	LEVEL_PROVEN,    /* only what was read */
	LEVEL_SUSPECTED, /* and what was guessed */
	LEVEL_LOOSE,     /* and a process is held up by any one of its waits; this counts only under a job */
	LEVEL_HOPEFUL,   /* and unfinished searches find nothing more; this decides what to read next */
	LEVEL_WORST, /* and a pipe or lock with no known holder has a stuck one; what moves needs no search */
	LEVELS
};

struct edge {
	struct node *to;
	const char *why; /* a literal, in which %s stands for the other end */
	/* A far-fetched way to be woken, such as another thread unlocking a mutex that is not its own. It
	 * stands in the way of a proof, but is no part of a cause. Never on a node that needs all. */
	bool is_weak;
};

struct node {
	VEC(struct edge) edges;
	bool needs_all;    /* of its edges; otherwise any one lets it move */
	bool can_move;     /* whatever its edges do */
	bool dead_end;     /* it cannot move though it has no edge */
	bool guessed;      /* it can move, at LEVEL_PROVEN */
	bool loosely;      /* from LEVEL_LOOSE on it needs all of its edges, whatever else is said */
	bool unsearched;   /* it may have more edges */
	const char *doubt; /* if it is guessed because something may end its wait: a sentence on what */

	/* Set by solve() and roots_find(). */
	size_t index;
	bool stuck[LEVELS];
	VEC(struct node *) waiters; /* the other ends of the edges that lead here, provisos left out */
	struct root *root;
	const struct finding_builder *first_finding; /* to have it as a victim */

	enum node_type type;
	const char *name; /* of a lock; other nodes are named after what they stand for */
	const struct process *process;
	const struct thread *thread; /* for a lock or a socket, its first waiter */
	const struct manager *manager;
	const struct job *job;
	const char *unit;
	uint64_t address;
	const struct awaited *awaited;
	bool by_signal;   /* it waits for a signal, which we take to be a child's exit */
	bool is_client;   /* it waits for systemd, which wakes it for every change on the host */
	bool is_family;   /* it stands for the process's children, and is never told */
	bool may_be_idle; /* a lock that could as well be a condition variable */

	/* For a node that can be a cause by itself. */
	bool has_kind;
	enum finding_kind kind;
	const struct process
		*origin;        /* where the cause began; roots that share it and their address are one */
	VEC(struct link) cause; /* what there is no edge for, such as a thread that is gone */
	nsec_t since;
	nsec_t ends_at; /* of a stalled job: when a distant timer kills its process */
	bool may_end;   /* and whether any other timer is running */
};

typedef VEC(struct node *) node_vec;

/* A part of the graph that would stay stuck even if everything else could move. */
struct root {
	enum level level;
	node_vec nodes;
};

typedef VEC(struct root *) root_vec;
