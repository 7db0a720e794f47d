/* Facts are read only when analysis asks for them. */
#pragma once

enum fact {
	FACT_UNASKED,
	FACT_KNOWN,
	FACT_FAILED, /* a gap in coverage */
	FACT_GONE,   /* its subject ended or moved on meanwhile */
	FACT_STATES
};
