/* The schemas of a snapshot, and of all that it holds. */
#pragma once

#include "model/snapshot.h"
#include "schema/field.h"

extern const struct field snapshot_fields[], process_fields[], thread_fields[], wait_fields[], stack_fields[];
extern const char *const fact_state_names[FACT_STATES];

/* Two rows: the state under the member's name, and the errno beside it. */
#define FACT(member)                                                                                    \
	NAMED_ENTRY(#member, member.state, MEMBER(member).state, FIELD_ENUM, .names = fact_state_names, \
	            .name_count = FACT_STATES),                                                         \
		RENAMED(member.error, #member "_error")
