/* An *answer* is what `why` says of a group of alike threads: what they wait for, and where that ends. It is
 * printed as a `wait` record. Like a finding it is self-contained, and its strings hold a target's raw bytes.
 */
#pragma once

#include "model/finding.h"

enum answer_state {
	STATE_BLOCKED,
	STATE_POLLING, /* it wakes only to try the same thing again */
	STATE_IDLE,
	STATE_SLEEPING,
	STATE_RUNNING,
	STATE_STOPPED,
	ANSWER_STATES
};

/* Where a chain ends. docs/why.md describes each. */
enum cause_type {
	CAUSE_UNKNOWN,
	CAUSE_CYCLE,
	CAUSE_STOPPED,
	CAUSE_TERMINAL,
	CAUSE_HOLDER,
	CAUSE_PEER,
	CAUSE_REMOTE,
	CAUSE_ZOMBIE,
	CAUSE_FILESYSTEM,
	CAUSE_DEVICE,
	CAUSE_KERNEL,
	CAUSE_NO_WAKER,
	CAUSE_SPINNING,
	CAUSE_BUSY,
	CAUSE_TIMER,
	CAUSE_WORK,
	CAUSE_TYPES
};

/* Strings are never NULL unless said otherwise. */
struct answer {
	struct chain_node thread; /* always a NODE_THREAD, with its stack */
	int count;                /* how many threads it stands for */
	enum answer_state state;
	const char *summary; /* one sentence, which includes the age */
	const char *doing;   /* the wait alone, for a line about many: "waiting for clients on port 8080" */
	nsec_t since;
	bool since_is_lower_bound;
	enum ends ends;
	nsec_t ends_at;
	link_vec chain; /* one path, in the order of its waits; empty if the thread waits for no other */
	enum cause_type cause;
	struct chain_node cause_node;
	string_vec notes;
	const char *unblock;        /* a line for a shell, or NULL */
	const char *unblock_effect; /* or NULL; without a command, what a person can do instead */
	const char *fix;            /* or NULL */
	const char *finding;        /* the id of the finding that it belongs to, or NULL */
};

typedef VEC(struct answer) answer_vec;

extern const char *const answer_state_names[ANSWER_STATES];
extern const char *const cause_type_names[CAUSE_TYPES];
