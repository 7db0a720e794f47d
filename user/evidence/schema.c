/* A member of the model is saved by naming it here; tests/unit/test_evidence_schema.py finds any that is not.
 * Members and enumerators may be added within a version of the format, but not renamed. */
#include "evidence/schema.h"

#include <limits.h>

#include "output/finding_decode.h"

#define MEMBER(member) (((OWNER *)0)->member)
#define TYPE_OF(value) \
	_Generic(value, bool: FIELD_BOOL, int: FIELD_INT, uint32_t: FIELD_WORD, int64_t: FIELD_LONG, \
	         uint64_t: FIELD_BITS, const char *: FIELD_TEXT, char *: FIELD_CHARS, struct stack: FIELD_STACK)
#define AT(member, value) \
	.name = #member, .offset = offsetof(OWNER, member), .size = sizeof(__typeof__(value))
#define ENTRY(member, value, kind, ...)                        \
	{                                                      \
		AT(member, value), .type = (kind), __VA_ARGS__ \
	}

#define PLAIN(member, ...) ENTRY(member, MEMBER(member), TYPE_OF(MEMBER(member)), __VA_ARGS__)
#define ENUM(member, list) \
	ENTRY(member, MEMBER(member), FIELD_ENUM, .names = (list), .name_count = ARRAY_SIZE(list))
#define STRUCT(member, table) ENTRY(member, MEMBER(member), FIELD_STRUCT, .fields = (table))
#define PLAINS(member, ...) \
	ENTRY(member, *MEMBER(member).items, TYPE_OF(*MEMBER(member).items), .is_list = true, __VA_ARGS__)
#define STRUCTS(member, table) \
	ENTRY(member, *MEMBER(member).items, FIELD_STRUCT, .is_list = true, .fields = (table))
#define FACT(member) ENUM(member, fact_names)
#define REQUIRED .required = true
#define SIGNED .is_signed = true
#define KEY .is_key = true
#define NAME .is_name = true

static const char *const fact_names[FACT_STATES] = {
	[FACT_UNASKED] = "unasked", [FACT_KNOWN] = "known", [FACT_FAILED] = "failed", [FACT_GONE] = "gone"};
static const char *const thread_state_names[THREAD_STATES] = {
	[THREAD_RUNNING] = "running",
	[THREAD_ASLEEP] = "asleep",
	[THREAD_STOPPED] = "stopped",
	[THREAD_DEAD] = "dead",
};
static const char *const libc_family_names[] = {
	[LIBC_OTHER] = "other", [LIBC_GLIBC] = "glibc", [LIBC_MUSL] = "musl"};
static const char *const wait_kind_names[WAIT_KINDS] = {
	[WAIT_NONE] = "none",     [WAIT_TIMEOUT] = "timeout", [WAIT_IDLE] = "idle",
	[WAIT_LOCK] = "lock",     [WAIT_JOIN] = "join",       [WAIT_CHILD] = "child",
	[WAIT_SIGNAL] = "signal", [WAIT_READ] = "read",       [WAIT_WRITE] = "write",
	[WAIT_POLL] = "poll",     [WAIT_SELECT] = "select",   [WAIT_EPOLL] = "epoll",
	[WAIT_EVENTS] = "events", [WAIT_FLOCK] = "flock",     [WAIT_RECORD_LOCK] = "record-lock",
};
static const char *const descriptor_kind_names[DESCRIPTOR_KINDS] = {
	[DESCRIPTOR_OTHER] = "other",
	[DESCRIPTOR_PIPE] = "pipe",
	[DESCRIPTOR_FIFO] = "fifo",
	[DESCRIPTOR_UNIX_SOCKET] = "unix-socket",
	[DESCRIPTOR_TCP_SOCKET] = "tcp-socket",
	[DESCRIPTOR_FILE] = "file",
	[DESCRIPTOR_EVENT] = "event",
};

#define OWNER struct origin
static const struct field origin_fields[] = {
	PLAIN(host),
	PLAIN(boot_id, REQUIRED),
	PLAIN(now, REQUIRED),
	PLAIN(wall_offset, SIGNED, .most = LATEST_WALL_TIME),
	{},
};
#undef OWNER

#define OWNER struct frame
const struct field frame_fields[] = {
	PLAIN(module, NAME), PLAIN(build_id),   PLAIN(offset),
	PLAIN(function),     PLAIN(file, NAME), PLAIN(line, SIGNED),
	PLAIN(signal),       PLAIN(tail_call),  {},
};
#undef OWNER

/* Its frames are in a table of their own. */
#define OWNER struct stack
const struct field stack_fields[] = {
	PLAIN(complete),
	{},
};
#undef OWNER

#define OWNER struct wait
static const struct field wait_fields[] = {
	ENUM(kind, wait_kind_names),
	PLAIN(syscall, SIGNED),
	PLAIN(address),
	PLAIN(value, SIGNED),
	PLAIN(shared),
	PLAIN(inherits),
	PLAIN(plain),
	PLAIN(timeout),
	{},
};
#undef OWNER

#define OWNER struct file_lock
static const struct field file_lock_fields[] = {
	PLAIN(whole_file), PLAIN(per_process), PLAIN(exclusive), PLAIN(start), PLAIN(last), {},
};
#undef OWNER

#define OWNER struct descriptor
static const struct field descriptor_fields[] = {
	ENUM(kind, descriptor_kind_names),
	PLAIN(fd, SIGNED),
	PLAIN(device),
	PLAIN(inode),
	PLAIN(path, NAME),
	PLAIN(reads),
	PLAIN(writes),
	STRUCT(lock, file_lock_fields),
	{},
};
#undef OWNER

#define OWNER struct peer
static const struct field peer_fields[] = {
	FACT(fact), PLAIN(path, NAME), PLAIN(port), PLAIN(local_port), PLAIN(unaccepted), {},
};
#undef OWNER

#define OWNER struct awaited
static const struct field awaited_fields[] = {
	STRUCT(descriptor, descriptor_fields),
	PLAIN(for_writing),
	STRUCT(peer, peer_fields),
	{},
};
#undef OWNER

#define OWNER struct thread
static const struct field thread_fields[] = {
	PLAIN(tid, REQUIRED, KEY),
	PLAIN(ns_tid),
	PLAIN(name, NAME),
	ENUM(state, thread_state_names),
	PLAIN(start),
	PLAIN(switches),
	PLAIN(since),
	PLAIN(since_is_lower_bound),
	PLAIN(moved),
	STRUCT(wait, wait_fields),
	FACT(stack_fact),
	FACT(sources_fact),
	PLAIN(stack),
	FACT(awaited_fact),
	STRUCTS(awaited, awaited_fields),
	{},
};
#undef OWNER

#define OWNER struct identity
static const struct field identity_fields[] = {
	FACT(fact),          PLAIN(exe, NAME),  PLAIN(command),
	PLAIN(cgroup, NAME), PLAIN(unit, NAME), PLAIN(user_unit, NAME),
	PLAIN(container_id), PLAIN(pod_uid),    {},
};
#undef OWNER

#define OWNER struct process_libc
static const struct field process_libc_fields[] = {
	FACT(fact),
	ENUM(family, libc_family_names),
	PLAIN(path, NAME),
	PLAIN(version),
	PLAIN(problem),
	PLAIN(three_state),
	PLAIN(atfork_handlers),
	PLAIN(flag),
	PLAIN(list_lock),
	PLAIN(main_arena_lock),
	PLAIN(stdio_list_lock),
	PLAIN(init_start),
	PLAIN(init_end),
	{},
};
#undef OWNER

#define OWNER struct lock_words
static const struct field lock_words_fields[] = {
	FACT(fact),
	PLAIN(address),
	FACT(variable_fact),
	PLAIN(variable),
	PLAIN(word),
	PLAIN(mutex_owner),
	PLAIN(mutex_kind),
	PLAIN(is_stream_lock),
	PLAIN(stream_owner),
	PLAIN(rwlock_writer),
	PLAIN(rwlock_address),
	PLAIN(is_thread_id),
	{},
};
#undef OWNER

#define OWNER struct fork_locks
static const struct field fork_locks_fields[] = {
	FACT(fact), PLAIN(flag, SIGNED), PLAIN(held_reads), PLAIN(stdio_owner), {},
};
#undef OWNER

#define OWNER struct signals
static const struct field signals_fields[] = {
	FACT(fact), PLAIN(caught), PLAIN(ignored), PLAIN(blocked), PLAIN(timer_signal), {},
};
#undef OWNER

#define OWNER struct descriptors
static const struct field descriptors_fields[] = {
	FACT(fact),
	STRUCTS(held, descriptor_fields),
	PLAIN(hides_some),
	{},
};
#undef OWNER

#define OWNER struct bus_client
static const struct field bus_client_fields[] = {
	FACT(fact), PLAINS(jobs, SIGNED), PLAINS(mentioned_jobs, SIGNED), PLAINS(units, NAME), {},
};
#undef OWNER

#define OWNER struct deadline
static const struct field deadline_fields[] = {
	PLAIN(at),
	PLAIN(repeats),
	{},
};
#undef OWNER

#define OWNER struct process
static const struct field process_fields[] = {
	PLAIN(pid, REQUIRED, KEY),
	PLAIN(ns_pid),
	PLAIN(parent),
	PLAIN(namespace_depth),
	PLAIN(name, NAME),
	PLAIN(start),
	PLAIN(execs),
	PLAIN(forked),
	PLAIN(is_32_bit),
	PLAIN(in_scope),
	PLAIN(traced),
	PLAIN(trouble),
	PLAIN(ran),
	STRUCT(alarm, deadline_fields),
	STRUCT(timer, deadline_fields),
	PLAIN(timer_id, SIGNED),
	STRUCTS(threads, thread_fields),
	STRUCT(identity, identity_fields),
	STRUCT(libc, process_libc_fields),
	STRUCTS(locks, lock_words_fields),
	STRUCT(fork_locks, fork_locks_fields),
	STRUCT(signals, signals_fields),
	STRUCT(descriptors, descriptors_fields),
	STRUCT(client, bus_client_fields),
	PLAIN(shared_hint),
	{},
};
#undef OWNER

#define OWNER struct job
static const struct field job_fields[] = {
	PLAIN(id, REQUIRED, KEY, SIGNED),
	PLAIN(unit, REQUIRED, NAME),
	PLAIN(type, REQUIRED),
	PLAIN(running),
	PLAIN(moved),
	PLAIN(installed),
	FACT(blockers_fact),
	PLAINS(blockers, SIGNED),
	{},
};
#undef OWNER

#define OWNER struct ordering
static const struct field ordering_fields[] = {
	PLAIN(other, REQUIRED, NAME), PLAIN(setting, NAME), PLAIN(file, NAME), PLAIN(line), {},
};
#undef OWNER

#define OWNER struct unit
static const struct field unit_fields[] = {
	PLAIN(name, REQUIRED, NAME),
	FACT(fact),
	PLAIN(load_state),
	PLAIN(active_state),
	PLAIN(sub_state),
	PLAIN(fragment, NAME),
	PLAINS(drop_ins, NAME),
	PLAINS(names, NAME),
	PLAINS(requires, NAME),
	PLAINS(triggered_by, NAME),
	PLAINS(triggers, NAME),
	PLAINS(upheld_by, NAME),
	PLAIN(transient),
	PLAIN(state_changed),
	PLAIN(inactive_exited),
	PLAIN(active_entered),
	PLAIN(active_exited),
	PLAIN(job_timeout),
	PLAIN(job_running_timeout),
	PLAIN(start_limit_interval),
	PLAIN(start_limit_burst, SIGNED),
	STRUCTS(orderings, ordering_fields),
	PLAIN(type),
	PLAIN(restart),
	PLAIN(result),
	PLAIN(notify_access),
	PLAIN(main_pid),
	PLAIN(control_pid),
	PLAIN(restarts, SIGNED),
	PLAIN(main_code),
	PLAIN(main_status, SIGNED),
	PLAIN(remain_after_exit),
	PLAIN(main_started),
	PLAIN(main_exited),
	PLAIN(last_run),
	PLAIN(start_timeout),
	PLAIN(stop_timeout),
	PLAIN(restart_delay),
	PLAIN(runtime_limit),
	PLAIN(watchdog),
	PLAIN(watchdog_fed),
	PLAINS(listens, NAME),
	PLAIN(recurs),
	PLAIN(period),
	PLAIN(last_triggered),
	{},
};
#undef OWNER

#define OWNER struct manager
static const struct field manager_fields[] = {
	PLAIN(pid),
	PLAIN(uid, SIGNED),
	PLAIN(is_user),
	PLAIN(trouble),
	FACT(jobs_fact),
	STRUCTS(jobs, job_fields),
	FACT(survey_fact),
	PLAINS(suspects, NAME),
	STRUCTS(units, unit_fields),
	{},
};
#undef OWNER

#define OWNER struct event
static const struct field event_fields[] = {
	ENUM(kind, event_kind_names),
	PLAIN(time),
	PLAIN(pid),
	PLAIN(tid),
	PLAIN(program, NAME),
	PLAIN(process_start),
	PLAIN(flag, SIGNED),
	PLAIN(lock_word, SIGNED),
	PLAIN(skipped),
	PLAIN(inferred),
	PLAIN(explained),
	PLAIN(stack),
	PLAIN(job, SIGNED),
	PLAIN(unit, NAME),
	PLAIN(job_type),
	PLAIN(outcome),
	PLAIN(caller_unit, NAME),
	{},
};
#undef OWNER

#define OWNER struct gap
static const struct field gap_fields[] = {
	ENUM(reason, gap_reason_names),
	PLAIN(subject, REQUIRED, NAME),
	PLAIN(detail, REQUIRED, NAME),
	PLAIN(remedy, NAME),
	PLAIN(pid),
	PLAIN(count),
	PLAIN(blind),
	{},
};
#undef OWNER

#define OWNER struct snapshot
const struct field snapshot_fields[] = {
	STRUCT(origin, origin_fields),
	PLAIN(suspended, SIGNED),
	PLAIN(min_age),
	PLAIN(settle),
	PLAIN(scoped),
	PLAIN(scope_has_systemd),
	PLAINS(scope_units, NAME),
	PLAIN(sees_timers),
	PLAIN(sees_all_processes),
	PLAIN(processes_in_scope),
	PLAIN(threads_in_scope),
	STRUCTS(processes, process_fields),
	STRUCTS(managers, manager_fields),
	STRUCTS(history, event_fields),
	STRUCTS(gaps, gap_fields),
	{},
};
#undef OWNER

any_vec field_values(const struct field *field, const void *owner)
{
	any_vec values = {(char *)owner + field->offset, 1, 1};

	if (field->is_list)
		memcpy(&values, (const char *)owner + field->offset, sizeof(values));
	return values;
}

int64_t field_least(const struct field *field)
{
	return field->is_signed ? -field_most(field) - 1 : 0;
}

int64_t field_most(const struct field *field)
{
	if (field->most)
		return field->most;
	return field->type == FIELD_INT ? INT_MAX : field->type == FIELD_WORD ? UINT32_MAX : LONGEST_TIME;
}
