/* A *chain* says who waits for whom, as a list of *links* between two *nodes*. It is self-contained, so
 * output code never needs the snapshot. Strings hold a target's raw bytes, and may be NULL unless
 * said otherwise. */
#pragma once

#include "model/node_types.h"
#include "model/stack.h"

#define AS_ENUMERATOR(id, ...) NODE_##id,
enum node_type {
	NODE_TYPE_TABLE(AS_ENUMERATOR) NODE_TYPES
};
#undef AS_ENUMERATOR

enum node_trait {
	IS_TASK = 1 << 0, /* a thread or a process */
	IS_LOCK = 1 << 1,
	HAS_HOLDERS = 1 << 2, /* it waits for the processes that have it open */
	OF_SYSTEMD = 1 << 3,
	IN_KERNEL = 1 << 4
};

struct node_type_info {
	const char *shape;
	unsigned traits;
};

extern const struct node_type_info node_types[NODE_TYPES];
extern const char *const node_type_names[NODE_TYPES];

static inline bool node_type_has(enum node_type type, enum node_trait trait)
{
	return node_types[type].traits & trait;
}

/* One end of a link in a chain. Two nodes are the same if their type and name are. */
struct chain_node {
	enum node_type type;
	const char *name; /* never NULL */
	int count;        /* if above 1, the node stands for this many similar nodes */
	int pid;
	int tid;
	int ns_pid;
	const char *exe;
	const char *command; /* with its arguments */
	const char *cgroup;
	const char *container_id;
	const char *container_name;
	const char *pod_uid;
	const char *pod_name;
	const char *pod_namespace;
	const char *unit;
	int job;
	uint64_t address;  /* of a lock */
	int64_t goroutine; /* its id; then `tid` is 0 unless it is on a thread */
	struct stack stack;
	struct stack creator; /* of a goroutine: the `go` statement that started it */
};

struct link {
	struct chain_node from;
	struct chain_node to;
	const char *why;  /* never NULL; a sentence whose subject is `from`: "waits for its child, pid 7" */
	const char *file; /* where the wait is configured or written */
	int line;
	bool guessed;
	bool victim; /* `from` is not part of the cause; it only waits for the cause */
};

typedef VEC(struct link) link_vec;

struct link link_copy(struct arena *arena, const struct link *link);
