/* A *fact* is something about a process or a systemd manager that is read only when analysis asks for it: a
 * stack, the words of a lock, a unit's properties. model/fact_kinds.h lists them. */
#pragma once

enum fact_state {
	FACT_UNASKED,
	FACT_KNOWN,
	FACT_FAILED, /* a gap in coverage */
	FACT_GONE,   /* what it is about has ended or changed meanwhile */
	FACT_STATES
};

/* It stands beside the value that was read. */
struct fact {
	enum fact_state state;
	int error; /* the errno behind FACT_FAILED */
};
