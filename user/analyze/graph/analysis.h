/* What the parts of analyze() share: the graph under construction, and the way to ask for a fact.
 *
 * To *expand* a node is to add its edges. A process is *consulted* once the verdict may rest on it, and
 * evidence then keeps it. */
#pragma once

#include "analyze/analyze.h"
#include "analyze/graph/graph.h"

typedef VEC(const struct process *) process_vec;

/* What analysis has worked out about one process. */
struct process_info {
	process_vec children;
	process_vec tracees;
	bool in_job; /* a job waits for it, or for an ancestor */
	bool consulted;
	bool has_stuck_child;
	bool has_stuck_thread;
	bool language_is_asked;

	/* Computed on first use and cached, since each of the process's threads may need them. */
	struct table threads_by_ns_tid;
	struct table children_by_number;
	struct table descriptors_by_inode; /* keyed by inode, and by whether it is a pipe's write end */
	struct libc_users *libc_users;
	struct timers *timers;
	bool child_is_judged;
	bool has_child_due;
	bool leak_is_judged;
	bool has_leaked;
};

struct analysis {
	const struct snapshot *snapshot;
	struct conclusion *conclusion;
	struct arena *arena;
	nsec_t now;
	struct process_info *process_infos; /* in the order of the snapshot's processes */
	node_vec nodes;
	size_t reached; /* the first `reached` nodes come from the scope; the rest are possible victims */
	VEC(struct expansion) expansions; /* of the nodes whose edges are yet to be added */
	struct table nodes_by_key;
	finding_vec young_findings; /* not to be reported yet; worked out only if a person asked why */
	need_vec meter_needs;       /* asked for last, since a single scan has to wait for the answers */
	process_vec *udev_workers;  /* those that run a program; NULL until they are needed */
	struct holders *holders;
	struct sockets *sockets;
	struct table namesakes;
	struct table kernel_threads; /* the process that stands for each, by its id */
	size_t edges;
};

typedef void (*expander)(struct analysis *analysis, struct node *node);

/* Starts with an empty graph, and an empty conclusion. */
struct analysis analysis_begin(const struct snapshot *snapshot, struct conclusion *conclusion);

/* Finds the node with this key, or adds a copy of the template, to be expanded later. */
struct node *analysis_node(struct analysis *analysis, const uint64_t key[3], const struct node *template,
                           expander expand);
/* NULL if there is none yet. */
struct node *analysis_find_node(const struct analysis *analysis, enum node_type type, const uint64_t key[3]);

static inline struct node *analysis_find_thread_node(const struct analysis *analysis,
                                                     const struct thread *thread)
{
	return analysis_find_node(analysis, NODE_THREAD, (uint64_t[3]){thread->tid});
}

/* Expands all pending nodes. Past a limit on edges, the remaining nodes count as able to move, and a
 * gap is reported. */
void analysis_expand(struct analysis *analysis);
/* Expands all pending nodes, and solves the graph anew. */
void analysis_solve(struct analysis *analysis);
bool analysis_is_cut_short(const struct analysis *analysis);
void analysis_edge(struct analysis *analysis, struct node *from, struct node *to, const char *why);

struct cause *analysis_make_cause(struct analysis *analysis, struct node *node, enum finding_kind kind);

/* Whether a fact is known. An unasked one becomes a need, and a failed one a gap. */
bool analysis_has(struct analysis *analysis, struct fact fact, struct need need);
/* Records a need. The caller has checked that the fact is unasked. */
void analysis_need(struct analysis *analysis, struct need need);
bool analysis_has_identity(struct analysis *analysis, const struct process *process);
bool analysis_has_libc(struct analysis *analysis, const struct process *process);
bool analysis_has_signals(struct analysis *analysis, const struct process *process);
bool analysis_has_stack(struct analysis *analysis, const struct process *process,
                        const struct thread *thread);
bool analysis_has_awaited(struct analysis *analysis, const struct process *process,
                          const struct thread *thread);
bool analysis_has_jobs(struct analysis *analysis, const struct manager *manager);
/* The unit, or NULL if it is not known. Asks for it as analysis_has() does. */
const struct unit *analysis_unit(struct analysis *analysis, const struct manager *manager, const char *name);
void analysis_gap(struct analysis *analysis, struct gap gap);

/* Whether the snapshot is new enough to have the facts that this revision introduced. Older
 * evidence lacks them. */
bool analysis_has_revision(const struct analysis *analysis, int revision);

/* This does not count the process as consulted, which would put it into the evidence. */
struct process_info *analysis_process_info(const struct analysis *analysis, const struct process *process);
/* Both count the process as consulted. */
struct process_info *analysis_consult(struct analysis *analysis, const struct process *process);
const struct process *analysis_process(struct analysis *analysis, int pid);
/* A process that stands for this kernel thread, so that it can be part of a chain; or NULL. It has no facts
 * but those of the kernel. */
const struct process *analysis_kernel_thread(struct analysis *analysis, int tid);
nsec_t analysis_started(const struct analysis *analysis, const struct process *process);
/* Whether a wait that began at `since` is at least --min-age old. If not, records when it will be. */
bool analysis_is_old_enough(struct analysis *analysis, nsec_t since);
