#include "analyze/why/habit_attempt.h"

#include "base/text.h"

/* How much data a thread may move for each try, and still count as only trying: a line for its log, and a
 * look at who has the lock. */
enum {
	BYTES_OF_A_TRY = 1 << 10,
	BYTES_OF_A_TELLING_TRY = 32 << 10
};

/* How much a failed call says about why a thread does not get on, from least to most. */
enum weight {
	NO_ATTEMPT,
	ATTEMPT_FINDS_PATH,
	ATTEMPT_POLLS_SERVER,
	ATTEMPT_MISSES_PATH,
	ATTEMPT_MOVES_NO_DATA,
	ATTEMPT_CHECKS_CHILD,
	ATTEMPT_TIMES_OUT_ON_LOCK,
	/* From here on it is *telling*: it counts even if the thread exchanges a little data. */
	ATTEMPT_CREATES_PATH,
	ATTEMPT_CONNECTS,
	ATTEMPT_LACKS_RESOURCE,
	ATTEMPT_LOCKS_FILE
};

static bool moves_data(const struct repeated_call *call)
{
	return call->wait.kind == WAIT_READ || call->wait.kind == WAIT_WRITE ||
	       call->wait.kind == WAIT_SPLICE ||
	       text_in(call->name, "pread64", "preadv", "pwrite64", "pwritev");
}

static bool is_wake_up(const struct repeated_call *call)
{
	const struct descriptor *descriptor = call->awaited.count ? &call->awaited.items->descriptor : NULL;

	return descriptor &&
	       (descriptor->kind == DESCRIPTOR_EVENT || text_in(descriptor->type, "timerfd", "inotify"));
}

static bool is_on_channel(const struct repeated_call *call)
{
	if (call->awaited.count)
		return call->awaited.items->descriptor.kind != DESCRIPTOR_FILE;
	return text_after(call->name, "recv");
}

/* Evidence is untrusted, so sums must not overflow. */
static int64_t add(int64_t sum, int64_t more)
{
	return sum + MIN(MAX(more, 0), INT64_MAX - sum);
}

struct traffic_seen habit_traffic(const struct activity *activity)
{
	struct traffic_seen seen = {};

	vec_foreach(call, &activity->calls) {
		if (!moves_data(call) || is_wake_up(call))
			continue;
		seen.bytes = add(seen.bytes, call->total);
		if (call->wait.kind != WAIT_WRITE && is_on_channel(call))
			seen.received = add(seen.received, call->total);
	}
	seen.bytes = activity->is_traced ? seen.bytes : MAX(seen.bytes, activity->bytes);
	return seen;
}

const struct child_runs *habit_runs_of(const struct activity *activity, const char *program)
{
	vec_foreach(runs, &activity->children)
		if (text_is(runs->program, program))
			return runs;
	return NULL;
}

/* What the C library, the loader and a shell look for on their own account. */
static bool is_routine_path(const struct activity *activity, const char *path)
{
	static const char *const folders[] = {"/usr/",           "/lib",           "/proc/self/",
	                                      "/sys/fs/selinux", "/selinux",       "/etc/ld.so",
	                                      "/etc/selinux/",   "/var/run/nscd/", "/run/systemd/userdb/"};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (text_after(path, folders[i]))
			return true;
	return text_in(path, ".", "/", "/dev/null", "/dev/tty", "/etc/localtime", "/etc/resolv.conf",
	               "/etc/nsswitch.conf") ||
	       habit_runs_of(activity, path_name(path));
}

static enum weight weigh_path(const struct activity *activity, const struct repeated_call *call)
{
	const char *path = call->awaited.count ? call->awaited.items->descriptor.path : NULL;
	bool only_looks = strstr(call->name, "stat") || strstr(call->name, "access");

	if (!path || is_routine_path(activity, path))
		return NO_ATTEMPT;
	if (call->error)
		return call->error == EEXIST ? ATTEMPT_CREATES_PATH : ATTEMPT_MISSES_PATH;
	/* A program that looks at several paths, or from an event loop, watches them for changes. */
	vec_foreach(other, &activity->calls)
		if (other != call && other->wait.kind == WAIT_OPEN && !other->child && other->awaited.count &&
		    !is_routine_path(activity, other->awaited.items->descriptor.path ?: "."))
			return NO_ATTEMPT;
	return only_looks && !wait_has(&activity->rest, POLLS) && !wait_is_on_futex(&activity->rest)
	               ? ATTEMPT_FINDS_PATH
	               : NO_ATTEMPT;
}

/* A client that waits for one server's answer, unlike an event loop that waits for anything. */
static bool polls_a_server(const struct repeated_call *call)
{
	int servers = 0;

	vec_foreach(awaited, &call->awaited) {
		if (awaited->peer.state == SOCKET_LISTENING || awaited->peer.is_server)
			return false;
		servers += awaited->descriptor.kind == DESCRIPTOR_TCP_SOCKET;
	}
	return servers == 1 && call->wait.kind != WAIT_EPOLL;
}

bool habit_is_shortage(const struct repeated_call *call)
{
	return call->error == EMFILE || call->error == ENFILE ||
	       (moves_data(call) && (call->error == ENOSPC || call->error == EDQUOT));
}

static enum weight weigh(const struct activity *activity, const struct repeated_call *call)
{
	enum wait_kind kind = call->wait.kind;
	bool is_empty = !call->error && !call->total;

	/* A signal handler has run, or the call is to be restarted. */
	if (call->error == EINTR || call->error >= 512)
		return NO_ATTEMPT;
	if (habit_is_shortage(call))
		return ATTEMPT_LACKS_RESOURCE;
	if (call->wait.call == SYSCALL_connect)
		return call->error && call->error != EISCONN && call->awaited.count &&
		                       !is_routine_path(activity, call->awaited.items->peer.path ?: "-")
		               ? ATTEMPT_CONNECTS
		               : NO_ATTEMPT;
	if (kind == WAIT_FLOCK || kind == WAIT_RECORD_LOCK)
		return call->error == EAGAIN || call->error == EACCES ? ATTEMPT_LOCKS_FILE : NO_ATTEMPT;
	if (kind == WAIT_OPEN)
		return weigh_path(activity, call);
	if (kind == WAIT_LOCK)
		return call->error == ETIMEDOUT ? ATTEMPT_TIMES_OUT_ON_LOCK : NO_ATTEMPT;
	/* A shell checks for further children after each that it has reaped, and a server that has an event
	 * loop checks on its workers. */
	if (kind == WAIT_CHILD)
		return is_empty && (call->wait.child ||
		                    (!activity->children.count && !wait_has(&activity->rest, POLLS)))
		               ? ATTEMPT_CHECKS_CHILD
		               : NO_ATTEMPT;
	if (kind == WAIT_READ || kind == WAIT_WRITE)
		return !call->total && call->awaited.count && !is_wake_up(call) ? ATTEMPT_MOVES_NO_DATA
		                                                                : NO_ATTEMPT;
	return wait_has(&call->wait, POLLS) && is_empty && polls_a_server(call) ? ATTEMPT_POLLS_SERVER
	                                                                        : NO_ATTEMPT;
}

static bool is_same_text(const char *a, const char *b)
{
	return a == b || (b && text_is(a, b));
}

static bool has_same_object(const struct repeated_call *a, const struct repeated_call *b)
{
	const struct awaited *x = a->awaited.items, *y = b->awaited.items;

	if (a->wait.kind != b->wait.kind ||
	    (a->wait.call == SYSCALL_connect) != (b->wait.call == SYSCALL_connect))
		return false;
	if (wait_is_on_futex(&a->wait))
		return a->wait.futex.address == b->wait.futex.address;
	if (!a->awaited.count || !b->awaited.count)
		return a->wait.object_bits[0] == b->wait.object_bits[0] && a->wait.kind != WAIT_OPEN;
	return x->descriptor.inode == y->descriptor.inode &&
	       is_same_text(x->descriptor.path, y->descriptor.path) &&
	       is_same_text(x->peer.address, y->peer.address) && is_same_text(x->peer.path, y->peer.path) &&
	       x->descriptor.lock.start == y->descriptor.lock.start &&
	       x->descriptor.lock.last == y->descriptor.lock.last &&
	       x->descriptor.lock.exclusive == y->descriptor.lock.exclusive;
}

static bool succeeds_at_times(const struct activity *activity, const struct repeated_call *call)
{
	bool zero_is_success =
		!moves_data(call) && call->wait.kind != WAIT_CHILD && !wait_has(&call->wait, POLLS);

	vec_foreach(other, &activity->calls)
		if (other != call && !other->error && (other->total || zero_is_success) &&
		    (call->error != EEXIST || text_is(other->name, call->name)) &&
		    has_same_object(call, other))
			return true;
	return false;
}

/* A program's failed call matters only if the program fails too. */
static bool is_in_vain(const struct activity *activity, const struct repeated_call *call, enum weight weight,
                       struct traffic_seen traffic)
{
	const struct child_runs *runs = call->child ? habit_runs_of(activity, call->child) : NULL;
	bool is_telling = weight >= ATTEMPT_CREATES_PATH && call->error != EINPROGRESS;

	if (call->child && (!runs || runs->failures < runs->count))
		return false;
	return (is_telling || !traffic.received || call->child) &&
	       traffic.bytes / (is_telling ? BYTES_OF_A_TELLING_TRY : BYTES_OF_A_TRY) <= call->count &&
	       !succeeds_at_times(activity, call);
}

/* A thread that is busy with much else misses many files in passing. */
static bool is_repeated(const struct activity *activity, const struct repeated_call *call, enum weight weight)
{
	return call->count > 1 || weight >= ATTEMPT_CONNECTS || activity->sleeps <= 2 ||
	       habit_runs_of(activity, "sleep");
}

const struct repeated_call *habit_attempt(const struct activity *activity)
{
	struct traffic_seen traffic = habit_traffic(activity);
	const struct repeated_call *best = NULL;
	enum weight most = NO_ATTEMPT;

	vec_foreach(call, &activity->calls) {
		enum weight weight = weigh(activity, call);
		/* What a program looked for last is what made it fail. */
		bool is_later = weight && weight == most && call->child && call->count >= best->count;

		if ((weight > most || is_later) && is_repeated(activity, call, weight) &&
		    is_in_vain(activity, call, weight, traffic)) {
			best = call;
			most = weight;
		}
	}
	return best;
}
