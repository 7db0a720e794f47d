#include "collect/observe/repeated_calls.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/text.h"
#include "collect/observe/new_children.h"
#include "collect/observe/tried_lock.h"
#include "collect/socket/peer.h"
#include "collect/waits/wait_reader.h"
#include "model/connection.h"

/* Of one thread's calls, how many have their descriptors looked up. */
enum {
	MOST_DESCRIBED = 16
};

static int compare_calls(const void *left, const void *right)
{
	const struct counted_call *a = left, *b = right;

	return compare_ints(&a->key.tid, &b->key.tid)
	               ?: (b->tally.count > a->tally.count) - (b->tally.count < a->tally.count)
	               ?: (a->tally.first > b->tally.first) - (a->tally.first < b->tally.first);
}

void repeated_calls_sort(counted_call_vec *calls)
{
	vec_sort(calls, compare_calls);
}

static void describe_path(struct process_reader *reader, const struct tally *tally,
                          const struct syscall *call, struct repeated_call *repeated)
{
	struct arena *arena = &reader->process->image_arena;
	const char *path = arena_strndup(arena, tally->name.bytes, sizeof(tally->name) - 1), *folder;
	bool is_from_cwd = !path_argument(tally->shape) ||
	                   (int)call->arguments[path_argument(tally->shape) - 1] == AT_FDCWD;

	/* A child may have changed its folder, and is gone. */
	if (*path && *path != '/' && !text_is(path, ".") && is_from_cwd && !repeated->child &&
	    target_read_link(&reader->target, "cwd", &reader->arena, &folder) == 0)
		path = arena_printf(arena, "%s/%s", text_is(folder, "/") ? "" : folder,
		                    text_after(path, "./") ?: path);

	/* An empty path asks about a descriptor. */
	repeated->wait.kind = *path ? WAIT_OPEN : WAIT_NONE;
	if (*path)
		vec_push(arena, &repeated->awaited, (struct awaited){.descriptor.path = path});
}

static void describe_address(struct arena *arena, const struct tally *tally, struct repeated_call *repeated)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	} address;
	struct awaited awaited = {.descriptor.kind = DESCRIPTOR_TCP_SOCKET, .peer.fact.state = FACT_KNOWN};
	const char *path = address.local.sun_path;
	char host[INET6_ADDRSTRLEN];

	memcpy(&address, tally->name.bytes, sizeof(address));
	if (address.local.sun_family == AF_UNIX) {
		awaited.descriptor.kind = DESCRIPTOR_UNIX_SOCKET;
		awaited.peer.is_local = true;
		awaited.peer.path = arena_printf(arena, "%c%.*s", *path ?: '@',
		                                 (int)sizeof(address.local.sun_path) - 1, path + 1);
	} else if (address.v4.sin_family == AF_INET) {
		awaited.peer.is_local =
			ntohl(address.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
		awaited.peer.address = arena_printf(
			arena, "%s:%d", inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof(host)),
			ntohs(address.v4.sin_port));
	} else if (address.v6.sin6_family == AF_INET6) {
		awaited.peer.is_local = IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
		awaited.peer.address = arena_printf(
			arena, "[%s]:%d", inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof(host)),
			ntohs(address.v6.sin6_port));
	} else {
		return;
	}
	vec_push(arena, &repeated->awaited, awaited);
}

/* These do not block, and so are not decoded as waits: wait4() with WNOHANG, and kill() with no signal. */
static void describe_child_check(const struct syscall *call, struct repeated_call *repeated)
{
	int first = (int)call->arguments[0], second = (int)call->arguments[1];
	bool is_kill = text_is(repeated->name, "kill") && !second && first > 0;

	if (!is_kill && call->id != SYSCALL_wait4 && call->id != SYSCALL_waitid)
		return;
	/* A waitid() that blocked returns 0 too, so only the other is a check. */
	if (call->id == SYSCALL_waitid && !(call->arguments[3] & WNOHANG)) {
		repeated->wait.kind = WAIT_NONE;
		return;
	}
	repeated->wait.kind = WAIT_CHILD;
	repeated->wait.child = MAX(call->id != SYSCALL_waitid ? first : first == P_PID ? second : 0, 0);
}

/* Reads the descriptors as they are now, as if the thread were blocked in the call. */
static void describe_descriptors(struct process_reader *reader, const struct task_record *record,
                                 uint64_t inode, struct repeated_call *repeated)
{
	struct thread thread = {.tid = record->tid, .wait = repeated->wait, .record = record};
	const struct wait_reader *of_kind = wait_readers[thread.wait.kind];
	struct arena *arena = &reader->process->image_arena;

	if (of_kind->read_awaited && of_kind->read_awaited(reader, &thread) == 0)
		vec_foreach(awaited, &thread.awaited)
			/* The descriptor may have been closed, and its number used again. */
			if (!inode || !awaited->descriptor.inode || awaited->descriptor.inode == inode)
				vec_push(arena, &repeated->awaited, *awaited);
	arena_adopt(arena, &thread.arena);
	vec_foreach(awaited, &repeated->awaited)
		if (awaited_is_connection(awaited) && repeated->awaited.count <= MOST_POLLED &&
		    peer_read(reader, arena, awaited) == 0)
			awaited->peer.fact.state = FACT_KNOWN;
}

static void describe(struct process_reader *reader, const struct counted_call *counted, bool in_full,
                     struct repeated_call *repeated)
{
	struct task_record record = {
		.tid = counted->key.tid, .syscall = counted->key.number, .state = TASK_IS_WAITING};
	const struct arch *arch = reader->target.backend->arch;
	struct arena *arena = &reader->process->image_arena;
	const struct tally *tally = &counted->tally;
	struct syscall call;

	memcpy(record.registers, tally->registers, sizeof(record.registers));
	call = arch_syscall_of(arch, &record);
	repeated->wait = wait_decode(arch, &record);
	/* The value of a futex can be private data. */
	if (repeated->wait.kind == WAIT_IDLE)
		repeated->wait.futex.expected = 0;
	if (tally->shape == SHAPE_FLOCK || tally->shape == SHAPE_FCNTL)
		tried_lock_describe(reader, tally, &call, repeated);
	else if (tally->shape == SHAPE_CONNECT)
		describe_address(arena, tally, repeated);
	else if (tally->shape >= SHAPE_PATH)
		describe_path(reader, tally, &call, repeated);
	else if (tally->shape && in_full && wait_has(&repeated->wait, NAMES_FILES))
		describe_descriptors(reader, &record, tally->inode, repeated);
	else if (tally->shape)
		describe_child_check(&call, repeated);
	/* Analysis cannot ask for these facts later, since no thread holds them. */
	vec_foreach(awaited, &repeated->awaited) {
		awaited->peer.fact.state = awaited->peer.fact.state ?: FACT_GONE;
		awaited->peer.traffic.fact.state = awaited->peer.traffic.fact.state ?: FACT_GONE;
	}
}

static void add_call(struct process_reader *reader, const struct counted_call *counted,
                     struct activity *activity)
{
	struct arena *arena = &reader->process->image_arena;
	const struct tally_key *key = &counted->key;
	const struct tally *tally = &counted->tally;
	struct repeated_call call = {
		.child = *key->child ? arena_strndup(arena, key->child, sizeof(key->child)) : NULL,
		.count = (int64_t)tally->count,
		.span = MAX((nsec_t)(tally->last - tally->first), 0),
		.error = key->result < 0 ? -key->result : 0};
	struct child_runs *runs;

	if (key->number == CHILD_EXITED) {
		runs = child_runs_of(arena, activity, call.child);
		runs->count += call.count;
		runs->failures += key->result ? call.count : 0;
		runs->span = MAX(runs->span, call.span);
		return;
	}
	call.name = syscall_name(arena, reader->target.backend->arch->name, key->number);
	describe(reader, counted, activity->calls.count < MOST_DESCRIBED, &call);
	/* Other results can be addresses, or anything else. */
	call.total = tally->shape == SHAPE_FD || wait_has(&call.wait, NAMES_FILES) ? (int64_t)tally->total
	             : key->result > 0                                             ? call.count
	                                                                           : 0;
	vec_push(arena, &activity->calls, call);
}

void repeated_calls_add(struct process_reader *reader, const counted_call_vec *calls,
                        struct activity *activity)
{
	vec_foreach(counted, calls)
		if (counted->key.tid == activity->tid && counted->key.pid == reader->process->pid)
			add_call(reader, counted, activity);
}
