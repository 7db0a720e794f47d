/* What analysis concludes, complete in itself: no output needs the snapshot. Strings hold a target's raw
 * bytes, and may be NULL unless said otherwise; each output makes them safe. */
#pragma once

#include "model/event.h"

enum finding_kind {
	KIND_FORK_LOCK_LEAK,
	KIND_FORK_UNLOCK_UNPAIRED,
	KIND_MALLOC_INIT_RACE,
	KIND_INHERITED_LOCK,
	KIND_SELF_DEADLOCK,
	KIND_DEAD_OWNER,
	KIND_LOCK_CYCLE,
	KIND_JOB_CYCLE,
	KIND_JOB_STALLED,
	KIND_UNIT_ABANDONED,
	KIND_RESTART_LOOP,
	KIND_TIMER_STARVED,
	FINDING_KINDS
};

enum certainty {
	CERTAINTY_RISK,
	CERTAINTY_SUSPECTED,
	CERTAINTY_PROVEN,
	CERTAINTIES
};
enum ends {
	ENDS_NEVER,
	ENDS_UNKNOWN,
	ENDS_TIMEOUT,
	ENDINGS
};
enum resolution {
	RESOLVED_RECOVERED,
	RESOLVED_EXITED,
	RESOLVED_UNOBSERVABLE,
	RESOLUTIONS
};

enum node_type {
	NODE_THREAD,
	NODE_PROCESS,
	NODE_LOCK,
	NODE_PIPE,
	NODE_FILE_LOCK,
	NODE_SOCKET,
	NODE_JOB,
	NODE_UNIT,
	NODE_TIMER,
	NODE_SCRIPT,
	NODE_TYPES
};

/* One end of a link in a chain. Two parties are the same if their type and name are. */
struct chain_node {
	enum node_type type;
	const char *name; /* never NULL */
	int count;        /* above 1, it stands for this many alike */
	int pid;
	int tid;
	int ns_pid;
	const char *exe;
	const char *command; /* with its arguments */
	const char *cgroup;
	const char *container_id;
	const char *pod_uid;
	const char *unit;
	int job;
	uint64_t address; /* of a lock */
	struct stack stack;
};

struct link {
	struct chain_node from;
	struct chain_node to;
	const char *why;  /* never NULL; a sentence whose subject is `from`: "waits for its child, pid 7" */
	const char *file; /* where the wait is configured or written */
	int line;
	bool guessed;
	bool victim; /* not a part of the cause: it only waits for it */
};

struct finding {
	const char *id;          /* never NULL, like the fingerprint, the summary, `unblock` and `fix` */
	const char *fingerprint; /* both are 16 hex digits */
	enum finding_kind kind;
	enum certainty certainty;
	bool accepted;
	const char *summary;
	int_vec pids;
	string_vec units;
	const char *unit;       /* the one that suffers most */
	VEC(struct link) chain; /* the cause first, in the order of its waits; then the victims */
	string_vec notes;       /* what the verdict assumes, and what else follows from it */
	nsec_t since;
	bool since_is_lower_bound;
	enum ends ends;
	nsec_t ends_at;
	event_vec timeline;
	const char *unblock;        /* a line for a shell, or "" if nothing is blocked */
	const char *unblock_effect; /* what else running it does */
	const char *fix;
};

typedef VEC(struct finding) finding_vec;

extern const char *const finding_kind_names[FINDING_KINDS];
extern const char *const certainty_names[CERTAINTIES];
extern const char *const ends_names[ENDINGS];
extern const char *const resolution_names[RESOLUTIONS];
extern const char *const node_type_names[NODE_TYPES];

/* Sets the id from what tells this occurrence from others, and the fingerprint from what names the cause
 * on any host. The kind must be set. */
void finding_identify(struct arena *arena, struct finding *finding, const char *boot_id,
                      const char *occurrence, const char *cause);
/* Whether the text has the form of an id or a fingerprint. */
bool finding_is_digest(const char *text);
struct finding finding_copy(struct arena *arena, const struct finding *finding);
