/* The schemas of what threads did while they were observed. */
#include "evidence/schema.h"
#include "schema/rows.h"

#define OWNER struct repeated_call
static const struct field repeated_call_fields[] = {
	STRUCT(wait, wait_fields), STRUCTS(awaited, awaited_fields), PLAIN(count), PLAIN(error), {},
};
#undef OWNER

#define OWNER struct activity
static const struct field activity_fields[] = {
	PLAIN(tid, REQUIRED, KEY), PLAIN(length), STRUCTS(calls, repeated_call_fields), PLAIN(stack), {},
};
#undef OWNER

#define OWNER struct activities
const struct field activities_fields[] = {
	FACT(fact),
	STRUCTS(of_threads, activity_fields),
	{},
};
#undef OWNER
