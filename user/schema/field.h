/* A *schema* is a table of the members of one struct. The same table serves to write the struct as JSON, to
 * read it back and to redact it, for evidence and for records alike. */
#pragma once

#include "base/arena.h"

/* The largest time that is accepted, 36 years: the wall clock's offset and a few such times can be
 * added without overflow. */
#define LONGEST_TIME ((nsec_t)1 << 60)
/* JSON readers that use doubles lose digits from here on, so a larger number is saved as a string. */
#define LARGEST_EXACT_NUMBER ((int64_t)1 << 53)

enum field_type {
	FIELD_BOOL,
	FIELD_INT,
	FIELD_WORD, /* uint32_t */
	FIELD_LONG, /* int64_t, which includes nsec_t */
	FIELD_BITS, /* uint64_t, saved in hex */
	FIELD_TEXT,
	FIELD_CHARS, /* an array that ends with a NUL */
	FIELD_ENUM,
	FIELD_STRUCT,
	FIELD_STACK /* evidence saves each stack once, in a table of stacks */
};

struct field {
	const char *name; /* NULL ends a table */
	size_t offset;
	size_t size; /* for a list, the size of one item */
	enum field_type type;
	bool is_list;
	bool required;      /* a text that is never NULL, a number that is never 0, an enum with no default */
	bool is_signed;     /* may be below 0 */
	bool is_key;        /* a list of these structs is sorted by this member */
	bool may_name_host; /* a path or a user-chosen name, which may contain the host's name */
	int64_t most;       /* a number's maximum; 0 for its type's default */
	const char *const *names;
	int name_count;
	const struct field *fields;
	bool evidence_only; /* records leave it out, or give it in a form of their own */
	/* Whether a record includes this field; if NULL, it is included unless it is zero. */
	bool (*in_records)(const void *owner);
	bool (*applies)(const void *owner); /* whether this member of a union is in use; NULL means always */
};

/* Has the layout of any VEC(). */
typedef VEC(char) any_vec;

/* The structs that both evidence and records hold. */
extern const struct field frame_fields[], event_fields[];

/* Points to a field's single value, or to the items of its list. Empty if the field does not apply. */
any_vec field_values(const struct field *field, const void *owner);
int64_t field_least(const struct field *field);
int64_t field_most(const struct field *field);
