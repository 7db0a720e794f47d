/* The schemas of a snapshot, and of all that it holds. */
#pragma once

#include "model/snapshot.h"
#include "schema/field.h"

extern const struct field snapshot_fields[], process_fields[], thread_fields[], wait_fields[], stack_fields[];
extern const struct field awaited_fields[], peer_fields[], activities_fields[], kernel_view_fields[];
extern const struct field resource_fields[], process_language_fields[], language_threads_fields[];
extern const char *const fact_state_names[FACT_STATES];

/* The two rows of a `struct fact`: its state under the member's name, and its errno under that
 * name plus "_error". */
#define FACT(member)                                                                                    \
	NAMED_ENTRY(#member, member.state, MEMBER(member).state, FIELD_ENUM, .names = fact_state_names, \
	            .name_count = FACT_STATES),                                                         \
		RENAMED(member.error, #member "_error")
