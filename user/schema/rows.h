/* Macros for the rows of a schema (see schema/field.h). Each row names a member of the struct that OWNER is
 * defined as. A new member of the model needs one row; tests/unit/test_evidence_schema.py finds any that has
 * none. Within a version of the format, members and enumerators may be added but not renamed. */
#pragma once

#include "schema/field.h"

#define MEMBER(member) (((OWNER *)0)->member)
#define TYPE_OF(value) \
	_Generic(value, bool: FIELD_BOOL, int: FIELD_INT, uint32_t: FIELD_WORD, int64_t: FIELD_LONG, \
	         uint64_t: FIELD_BITS, const char *: FIELD_TEXT, char *: FIELD_CHARS, struct stack: FIELD_STACK)
#define NAMED_ENTRY(saved_name, member, value, kind, ...)                                                   \
	{                                                                                                   \
		.name = (saved_name), .offset = offsetof(OWNER, member), .size = sizeof(__typeof__(value)), \
		.type = (kind), __VA_ARGS__                                                                 \
	}
#define ENTRY(member, value, kind, ...) NAMED_ENTRY(#member, member, value, kind, __VA_ARGS__)

#define PLAIN(member, ...) ENTRY(member, MEMBER(member), TYPE_OF(MEMBER(member)), __VA_ARGS__)
/* For a member that is saved under another name, such as the one that it had in the first release. */
#define RENAMED(member, saved_name, ...) \
	NAMED_ENTRY(saved_name, member, MEMBER(member), TYPE_OF(MEMBER(member)), __VA_ARGS__)
#define ENUM(member, list, ...)                                                                    \
	ENTRY(member, MEMBER(member), FIELD_ENUM, .names = (list), .name_count = ARRAY_SIZE(list), \
	      __VA_ARGS__)
#define STRUCT(member, table) ENTRY(member, MEMBER(member), FIELD_STRUCT, .fields = (table))
#define PLAINS(member, ...) \
	ENTRY(member, *MEMBER(member).items, TYPE_OF(*MEMBER(member).items), .is_list = true, __VA_ARGS__)
#define STRUCTS(member, table) \
	ENTRY(member, *MEMBER(member).items, FIELD_STRUCT, .is_list = true, .fields = (table))

#define REQUIRED .required = true
#define SIGNED .is_signed = true
#define KEY .is_key = true
#define WHEN(predicate) .applies = (predicate)
#define EVIDENCE_ONLY .evidence_only = true
#define IN_RECORDS(predicate) .in_records = (predicate)
#define MAY_NAME_HOST .may_name_host = true
