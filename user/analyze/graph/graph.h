/* The wait graph. A *node* is a thread, or something that one can wait for, and an *edge* says "waits for". A
 * node is *stuck* if it can never move. docs/architecture.md works through an example of the levels. */
#pragma once

#include "analyze/graph/move_reason.h"
#include "model/finding.h"
#include "model/snapshot.h"

/* Each level makes one more assumption than the one before, so more is stuck at it. The last two give no
 * findings: they decide whose descriptors are worth reading. */
enum level {
	LEVEL_PROVEN,    /* only what was read */
	LEVEL_SUSPECTED, /* guesses are right, and weak edges rescue nobody */
	LEVEL_LOOSE, /* one stuck wait holds up a whole event loop or process; this counts only under a job */
	LEVEL_HOPEFUL, /* an unfinished search for the holders of a pipe or lock finds no more */
	LEVEL_WORST,   /* a pipe or lock with no known holder has a stuck one */
	LEVELS
};

struct edge {
	struct node *to;
	const char *why; /* a literal, in which %s stands for the other end */
	/* A *weak* edge is an unlikely way to be woken, such as another thread unlocking a mutex that is not
	 * its own. It prevents a proof, but is no part of a cause. A node that needs all its
	 * edges has none. */
	bool is_weak;
};

/* How the solver decides whether a node can move. With none of this set, it can if any of its edges leads to
 * a node that can, or if it has no edge. */
struct node_rule {
	bool needs_all; /* it moves only if all of its edges do, not just one */
	enum move_reason can_move;
	bool dead_end;     /* it cannot move though it has no edge */
	bool guessed;      /* it can move at LEVEL_PROVEN */
	const char *doubt; /* if guessed because something may end the wait: a sentence that says what */
	bool is_loose;     /* from LEVEL_LOOSE on it needs all of its edges, even if `can_move` is set */
	bool unsearched;   /* the search for its holders is unfinished, so it may have more edges */
};

/* What solve() and roots_find() have worked out. */
struct node_solution {
	size_t index;
	bool stuck[LEVELS];
	VEC(struct node *) waiters; /* the other ends of the edges that lead here, except weak ones */
	struct root *root;
};

/* For a node that is the cause of a finding by itself, such as a lock whose owner has exited. */
struct cause {
	enum finding_kind kind;
	link_vec links; /* links that have no edge in the graph, such as to a thread that is gone */
	/* The process where it began, or NULL; causes with the same origin and address are one finding. */
	const struct process *origin;
	nsec_t since;                      /* when it began; 0 to take that from its waiters */
	nsec_t ends_at;                    /* when a timer will end it, or 0 */
	bool may_end;                      /* some other timer is running */
	const struct job_stall *job_stall; /* of a stalled job that has processes */
	const char *timeout_advice; /* the end of that job's `fix`, which holds for any cause; or NULL */
};

/* What sets a node apart from others of its type. */
enum node_role {
	ROLE_PLAIN,
	ROLE_AWAITS_SIGCHLD, /* a thread that waits for a signal, which we take to be a child's exit */
	ROLE_SYSTEMD_CLIENT, /* a thread that waits for systemd, which wakes it at every change on the host */
	ROLE_UDEV,           /* a thread of a udev worker, or one that waits for them; its timers wake it */
	ROLE_CHILDREN,       /* a process node that stands for the process's children; no chain shows it */
	ROLE_WITH_BYSTANDERS, /* a process node that stands for only some of the process's threads */
	ROLE_MAY_BE_IDLE      /* a lock that could as well be a condition variable */
};

struct node {
	/* What it stands for. Members that do not apply to its type are zero. */
	enum node_type type;
	enum node_role role;
	const char *name; /* of a lock: "mutex" */
	const struct process *process;
	const struct thread *thread;
	const struct thread *waiter; /* of a lock: the first thread that was found waiting for it */
	uint64_t address;
	bool has_no_owner; /* of a lock: it does not record who holds it */
	const struct language_wait
		*language_wait; /* of a thread or a lock, if a language's runtime has named it */
	const struct awaited *awaited;
	const struct resource *resource;
	const struct manager *manager;
	const struct job *job;
	const char *unit;

	VEC(struct edge) edges;
	struct node_rule rule;
	struct node_solution solved;
	struct cause *cause; /* or NULL */
};

typedef VEC(struct node *) node_vec;

/* A *root* is a part of the graph that would stay stuck even if everything else could move: a cycle or a dead
 * end. What is stuck only because it waits for a root is a *victim*. */
struct root {
	enum level level;
	node_vec nodes;
};

typedef VEC(struct root *) root_vec;

/* Marks the node as able to move. If called again, it keeps the first reason. */
static inline void node_can_move(struct node *node, enum move_reason reason)
{
	node->rule.can_move = node->rule.can_move ?: reason;
}
