/* A *schema* is a table of the members of one struct. The same table serves to write the struct as JSON, to
 * read it back and to redact it, for evidence and for records alike. */
#pragma once

#include "base/arena.h"

/* 36 years. The wall clock's offset and a few such times can be added without overflow. */
#define LONGEST_TIME ((nsec_t)1 << 60)
/* Past this, readers that use doubles lose digits, so a number is saved as a string. */
#define LARGEST_EXACT_NUMBER ((int64_t)1 << 53)

enum field_type {
	FIELD_BOOL,
	FIELD_INT,
	FIELD_WORD, /* uint32_t */
	FIELD_LONG, /* int64_t, and so every time */
	FIELD_BITS, /* uint64_t, saved in hex */
	FIELD_TEXT,
	FIELD_CHARS, /* an array that ends with a NUL */
	FIELD_ENUM,
	FIELD_STRUCT,
	FIELD_STACK /* evidence saves each once, in a table of stacks */
};

struct field {
	const char *name; /* NULL ends a table */
	size_t offset;
	size_t size; /* of a list: of one item */
	enum field_type type;
	bool is_list;
	bool required;      /* a text that is never NULL, a number that is never 0, an enum with no default */
	bool is_signed;     /* may be below 0 */
	bool is_key;        /* the structs of a list ascend by it */
	bool may_name_host; /* a path or a name that somebody chose */
	int64_t most;       /* of a number, if not what its type allows */
	const char *const *names;
	int name_count;
	const struct field *fields;
	bool evidence_only; /* records leave it out, or give it in a form of their own */
	bool (*in_records)(
		const void *owner); /* whether a record has it; if NULL, it has it unless it is zero */
	bool (*applies)(const void *owner); /* for a member of a union; NULL for always */
};

/* What every VEC() looks like. */
typedef VEC(char) any_vec;

/* The structs that both evidence and records hold. */
extern const struct field frame_fields[], event_fields[];

/* The place of a field's only value, or of all the items of its list. None if it does not apply. */
any_vec field_values(const struct field *field, const void *owner);
int64_t field_least(const struct field *field);
int64_t field_most(const struct field *field);
