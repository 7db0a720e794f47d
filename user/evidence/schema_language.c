/* The schemas of a process's language, and of the threads that its runtime knows. */
#include "evidence/schema.h"
#include "schema/rows.h"

#define OWNER struct process_language
const struct field process_language_fields[] = {
	FACT(fact),
	ENUM(language, language_names),
	PLAIN(version),
	PLAIN(module, MAY_NAME_HOST),
	PLAIN(problem),
	PLAIN(is_deferred),
	{},
};
#undef OWNER

#define OWNER struct language_wait
static const struct field language_wait_fields[] = {
	ENUM(kind, language_wait_kind_names),
	PLAIN(type),
	PLAIN(variable),
	PLAIN(address),
	PLAIN(shared_id),
	PLAIN(number),
	ENUM(basis, holder_basis_names),
	PLAINS(holders),
	PLAIN(needs_all),
	PLAIN(holder_is_gone),
	PLAIN(departed, MAY_NAME_HOST),
	PLAIN(times_out),
	PLAIN(retries),
	PLAIN(is_confirmed),
	PLAIN(anyone_may_end),
	PLAIN(handler_may_end),
	PLAIN(is_for_work),
	PLAIN(since),
	PLAIN(task),
	{},
};
#undef OWNER

#define OWNER struct language_thread
static const struct field language_thread_fields[] = {
	PLAIN(tid, REQUIRED, KEY),
	PLAIN(name, MAY_NAME_HOST),
	PLAIN(goroutine),
	PLAIN(count, .most = MOST_GOROUTINES),
	ENUM(role, thread_role_names),
	PLAIN(stack),
	PLAIN(creator),
	STRUCT(wait, language_wait_fields),
	PLAINS(shared_locks),
	{},
};
#undef OWNER

#define OWNER struct language_threads
const struct field language_threads_fields[] = {
	FACT(fact),          STRUCTS(threads, language_thread_fields),
	PLAINS(semaphores),  PLAIN(omission),
	PLAIN(is_cut_short), {},
};
#undef OWNER
