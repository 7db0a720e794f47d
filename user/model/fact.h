/* A *fact* is something about a process or a systemd manager that is read only when analysis asks for it: a
 * stack, the words of a lock, a unit's properties. model/fact_kinds.h lists them. */
#pragma once

enum fact_state {
	FACT_UNASKED,
	FACT_KNOWN,
	FACT_FAILED, /* a gap in coverage */
	FACT_GONE,   /* the process, thread or job has ended or changed in the meantime */
	FACT_STATES
};

/* The outcome of reading a fact. It is stored next to the value that was read. */
struct fact {
	enum fact_state state;
	int error; /* the errno behind FACT_FAILED */
};
