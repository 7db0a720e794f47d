/* The schemas of what threads did while they were observed. */
#include "evidence/schema.h"
#include "schema/rows.h"

#define OWNER struct repeated_call
static const struct field repeated_call_fields[] = {
	STRUCT(wait, wait_fields),
	STRUCTS(awaited, awaited_fields),
	PLAIN(name, REQUIRED),
	PLAIN(child, MAY_NAME_HOST),
	PLAIN(count),
	PLAIN(span),
	PLAIN(error),
	PLAIN(total),
	PLAIN(is_guessed),
	{},
};
#undef OWNER

#define OWNER struct child_runs
static const struct field child_runs_fields[] = {
	PLAIN(program, REQUIRED, MAY_NAME_HOST), PLAIN(count), PLAIN(failures), PLAIN(span), {},
};
#undef OWNER

#define OWNER struct activity
static const struct field activity_fields[] = {
	PLAIN(tid, REQUIRED, KEY),
	PLAIN(length),
	PLAIN(is_traced),
	STRUCTS(calls, repeated_call_fields),
	STRUCTS(children, child_runs_fields),
	PLAIN(stack),
	PLAIN(looks),
	PLAIN(looks_running),
	PLAIN(sleeps),
	STRUCT(rest, wait_fields),
	PLAIN(cpu_time),
	PLAIN(reads),
	PLAIN(writes),
	PLAIN(bytes),
	PLAIN(faults),
	PLAIN(samples),
	PLAIN(states),
	PLAIN(kernel_samples),
	{},
};
#undef OWNER

#define OWNER struct activities
const struct field activities_fields[] = {
	FACT(fact),
	STRUCTS(of_threads, activity_fields),
	{},
};
#undef OWNER
