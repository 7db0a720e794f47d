/* The schemas of frames and events. Records give the members in this order. */
#include "model/event.h"
#include "schema/rows.h"

static bool always(unused const void *owner)
{
	return true;
}

static bool is_in_libc(const void *event)
{
	return event_is_in_libc(event);
}

static bool is_own_exit(const void *owner)
{
	const struct event *event = owner;

	return event->kind == EVENT_PROCESS_EXIT && !event->signal;
}

#define OWNER struct frame
const struct field frame_fields[] = {
	PLAIN(function),
	PLAIN(module, MAY_NAME_HOST),
	PLAIN(build_id),
	PLAIN(offset, IN_RECORDS(always)),
	PLAIN(file, MAY_NAME_HOST),
	PLAIN(line, SIGNED),
	PLAIN(kernel),
	PLAIN(signal),
	PLAIN(tail_call),
	ENUM(language, language_names, EVIDENCE_ONLY),
	PLAIN(is_library),
	PLAIN(is_entry, EVIDENCE_ONLY),
	{},
};
#undef OWNER

#define OWNER struct event
const struct field event_fields[] = {
	ENUM(kind, event_kind_names, REQUIRED, EVIDENCE_ONLY),
	PLAIN(time, EVIDENCE_ONLY),
	PLAIN(pid),
	PLAIN(tid),
	PLAIN(program, MAY_NAME_HOST),
	PLAIN(process_start, EVIDENCE_ONLY),
	PLAIN(execs, EVIDENCE_ONLY),
	PLAIN(flag, SIGNED, IN_RECORDS(is_in_libc)),
	PLAIN(lock_word, SIGNED, IN_RECORDS(is_in_libc)),
	PLAIN(skipped, IN_RECORDS(is_in_libc)),
	PLAIN(inferred),
	PLAIN(explained, EVIDENCE_ONLY),
	PLAIN(signal),
	PLAIN(exit_status, IN_RECORDS(is_own_exit)),
	PLAIN(job, SIGNED),
	PLAIN(unit, MAY_NAME_HOST),
	PLAIN(job_type),
	PLAIN(outcome),
	PLAIN(caller_unit, MAY_NAME_HOST),
	PLAIN(stack, EVIDENCE_ONLY),
	{},
};
#undef OWNER
