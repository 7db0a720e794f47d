/* The schemas of a process and of all that it holds. */
#include "evidence/schema.h"
#include "schema/rows.h"

static const char *const thread_state_names[THREAD_STATES] = {
	[THREAD_RUNNING] = "running",
	[THREAD_ASLEEP] = "asleep",
	[THREAD_STOPPED] = "stopped",
	[THREAD_DEAD] = "dead",
};
static const char *const kernel_area_names[KERNEL_AREAS] = {
	[AREA_OTHER] = "other",
	[AREA_STORAGE] = "storage",
	[AREA_FREEZE] = "freeze",
	[AREA_FUSE] = "fuse",
	[AREA_NFS] = "nfs",
	[AREA_USERFAULT] = "userfault",
	[AREA_CORE_DUMP] = "core-dump",
	[AREA_NAMESPACE_EXIT] = "namespace-exit",
	[AREA_MEMORY_LIMIT] = "memory-limit",
};
static const char *const libc_family_names[] = {
	[LIBC_OTHER] = "other", [LIBC_GLIBC] = "glibc", [LIBC_MUSL] = "musl"};

static const char *const descriptor_kind_names[DESCRIPTOR_KINDS] = {
	[DESCRIPTOR_OTHER] = "other",
	[DESCRIPTOR_PIPE] = "pipe",
	[DESCRIPTOR_FIFO] = "fifo",
	[DESCRIPTOR_UNIX_SOCKET] = "unix-socket",
	[DESCRIPTOR_TCP_SOCKET] = "tcp-socket",
	[DESCRIPTOR_FILE] = "file",
	[DESCRIPTOR_EVENT] = "event",
	[DESCRIPTOR_SOCKET] = "socket",
	[DESCRIPTOR_TERMINAL] = "terminal",
};

#define OWNER struct file_lock
static const struct field file_lock_fields[] = {
	PLAIN(whole_file), PLAIN(per_process), PLAIN(exclusive), PLAIN(range_is_guessed),
	PLAIN(start),      PLAIN(last),        PLAIN(taker),     {},
};
#undef OWNER

#define OWNER struct descriptor
static const struct field descriptor_fields[] = {
	ENUM(kind, descriptor_kind_names),
	PLAIN(fd, SIGNED),
	PLAIN(device),
	PLAIN(inode),
	PLAIN(path, MAY_NAME_HOST),
	PLAIN(type),
	PLAIN(reads),
	PLAIN(writes),
	STRUCT(lock, file_lock_fields),
	PLAIN(description),
	PLAIN(references),
	PLAIN(uses),
	PLAIN(openings),
	PLAIN(never_read),
	PLAIN(never_written),
	{},
};
#undef OWNER

#define OWNER struct awaited
const struct field awaited_fields[] = {
	STRUCT(descriptor, descriptor_fields),
	PLAIN(for_writing),
	PLAIN(for_hangup),
	PLAIN(is_ready),
	PLAIN(holds_lock),
	STRUCT(peer, peer_fields),
	{},
};
#undef OWNER

#define OWNER struct thread_io
static const struct field thread_io_fields[] = {FACT(fact), PLAIN(has_read), PLAIN(has_written), {}};
#undef OWNER

#define OWNER struct mention
static const struct field mention_fields[] = {PLAIN(futex), PLAIN(is_found), {}};
#undef OWNER

#define OWNER struct thread
const struct field thread_fields[] = {
	PLAIN(tid, REQUIRED, KEY),
	PLAIN(ns_tid),
	PLAIN(name, MAY_NAME_HOST),
	ENUM(state, thread_state_names),
	PLAIN(start),
	PLAIN(switches),
	PLAIN(since),
	PLAIN(since_is_lower_bound),
	PLAIN(moved),
	PLAIN(is_killable),
	STRUCT(wait, wait_fields),

	STRUCT(left_wait, wait_fields),
	PLAIN(tracer),
	PLAIN(woke),
	PLAIN(waiting_since),
	FACT(steady_fact),
	FACT(stack_fact),
	FACT(sources_fact),
	PLAIN(stack),
	FACT(awaited_fact),
	STRUCTS(awaited, awaited_fields),
	STRUCT(io, thread_io_fields),
	FACT(mentions_fact),
	STRUCTS(mentions, mention_fields),
	FACT(kernel_stack_fact),
	PLAIN(kernel_stack),
	ENUM(kernel_area, kernel_area_names),
	FACT(kernel_wait_fact),
	PLAIN(kernel_wait),
	FACT(progress_fact),
	{},
};
#undef OWNER

#define OWNER struct identity
static const struct field identity_fields[] = {
	FACT(fact),
	PLAIN(exe, MAY_NAME_HOST),
	PLAIN(command),
	PLAIN(cgroup, MAY_NAME_HOST),
	PLAIN(unit, MAY_NAME_HOST),
	PLAIN(user_unit, MAY_NAME_HOST),
	PLAIN(container_id),
	PLAIN(container_name, MAY_NAME_HOST),
	PLAIN(pod_uid),
	PLAIN(pod_name, MAY_NAME_HOST),
	PLAIN(pod_namespace, MAY_NAME_HOST),
	{},
};
#undef OWNER

#define OWNER struct udev_task
static const struct field udev_task_fields[] = {
	FACT(fact),
	PLAIN(settles),
	PLAIN(timeout),
	PLAIN(action),
	PLAIN(device, MAY_NAME_HOST),
	PLAINS(units, MAY_NAME_HOST),
	{},
};
#undef OWNER

#define OWNER struct process_libc
static const struct field process_libc_fields[] = {
	FACT(fact),
	ENUM(family, libc_family_names),
	PLAIN(path, MAY_NAME_HOST),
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
	PLAIN(joined),
	{},
};
#undef OWNER

#define OWNER struct fork_locks
static const struct field fork_locks_fields[] = {
	FACT(fact), PLAIN(flag, SIGNED), PLAIN(held_reads), PLAIN(stdio_owner), {},
};
#undef OWNER

#define OWNER struct timer_signal
static const struct field timer_signal_fields[] = {
	PLAIN(id, SIGNED),
	PLAIN(signal),
	{},
};
#undef OWNER

#define OWNER struct signals
static const struct field signals_fields[] = {
	FACT(fact),
	PLAIN(caught),
	PLAIN(ignored),
	PLAIN(blocked),
	PLAIN(pending),
	PLAIN(stopped_by),
	STRUCTS(of_timers, timer_signal_fields),
	{},
};
#undef OWNER

#define OWNER struct descriptors
static const struct field descriptors_fields[] = {
	FACT(fact),
	FACT(recheck_fact),
	FACT(counts_fact),
	FACT(recount_fact),
	STRUCTS(held, descriptor_fields),
	PLAIN(hides_some),
	PLAIN(may_hide_some),
	PLAIN(timerfd_at),
	{},
};
#undef OWNER

#define OWNER struct bus_client
static const struct field bus_client_fields[] = {
	FACT(fact), PLAINS(jobs, SIGNED), PLAINS(mentioned_jobs, SIGNED), PLAINS(units, MAY_NAME_HOST), {},
};
#undef OWNER

#define OWNER struct timer
static const struct field timer_fields[] = {
	PLAIN(id, SIGNED), PLAIN(at), PLAIN(repeats), PLAIN(interval), {},
};
#undef OWNER

#define OWNER struct lock_spin
static const struct field lock_spin_fields[] = {FACT(fact), PLAIN(is_found), PLAIN(stack), {}};
#undef OWNER

#define OWNER struct process
const struct field process_fields[] = {
	PLAIN(pid, REQUIRED, KEY),
	PLAIN(ns_pid),
	PLAIN(parent),
	PLAIN(namespace_depth),
	PLAIN(name, MAY_NAME_HOST),
	PLAIN(start),
	PLAIN(execs),
	PLAIN(forked),
	PLAIN(is_32_bit),
	PLAIN(in_scope),
	PLAIN(traced),
	RENAMED(last_error, "trouble"),
	PLAIN(ran),
	PLAIN(is_subreaper),
	PLAIN(table_size),
	STRUCT(alarm, timer_fields),
	STRUCTS(timers, timer_fields),
	PLAIN(has_unread_timers),
	STRUCTS(threads, thread_fields),
	STRUCT(identity, identity_fields),
	STRUCT(udev, udev_task_fields),
	STRUCT(libc, process_libc_fields),
	STRUCT(language, process_language_fields),
	STRUCT(activities, activities_fields),
	STRUCT(spin, lock_spin_fields),
	PLAIN(listed_at),
	STRUCTS(locks, lock_words_fields),
	STRUCT(fork_locks, fork_locks_fields),
	STRUCT(signals, signals_fields),
	STRUCT(descriptors, descriptors_fields),
	STRUCT(client, bus_client_fields),
	STRUCT(language_threads, language_threads_fields),
	STRUCTS(goroutines, thread_fields),
	{},
};
#undef OWNER
