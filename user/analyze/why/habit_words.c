#include "analyze/why/habit_words.h"

#include <ctype.h>
#include <math.h>

#include "analyze/graph/describe.h"
#include "base/text.h"
#include "model/mapping.h"

/* To two significant digits, with commas. */
static const char *rounded(struct arena *arena, double number)
{
	double unit = number < 100 ? 1 : pow(10, floor(log10(number)) - 1);
	uint64_t whole = (uint64_t)MIN(round(number / unit) * unit, 1e18);
	const char *tail = "";

	for (; whole >= 1000; whole /= 1000)
		tail = arena_printf(arena, ",%03d%s", (int)(whole % 1000), tail);
	return arena_printf(arena, "%d%s", (int)whole, tail);
}

const char *habit_rate(struct arena *arena, const struct activity *activity, int64_t count, nsec_t span)
{
	nsec_t pause = activity->rest.deadline.length, length = MAX(activity->length, 1);
	double seconds;

	/* Events that came in one burst say nothing about the time between bursts. */
	if (count > 1 && span >= length / 3)
		seconds = (double)span / (double)(count - 1) / SECOND;
	else if (pause && activity->sleeps <= 2)
		seconds = (double)pause / SECOND;
	else if (count > 1)
		seconds = (double)length / (double)count / SECOND;
	else
		return arena_printf(arena, "once in %.1fs", (double)length / SECOND);
	if (seconds < 0.7)
		return arena_printf(arena, "%s times a second",
		                    rounded(arena, MAX(1 / MAX(seconds, 1e-9), 2)));
	return seconds < 1.5 ? "every second"
	                     : arena_printf(arena, "every %s seconds", rounded(arena, seconds));
}

const char *habit_throughput(struct arena *arena, int64_t bytes, nsec_t length)
{
	static const char *const units[] = {"bytes", "kB", "MB", "GB"};
	double rate = (double)MAX(bytes, 0) * SECOND / (double)MAX(length, 1);
	size_t unit = 0;

	for (; rate >= 2000 && unit + 1 < ARRAY_SIZE(units); unit++)
		rate /= 1000;
	return arena_printf(arena, "%s %s a second", rounded(arena, MAX(rate, 2)), units[unit]);
}

/* A function of the C library says less than its caller, unless it is a lock's. Without symbols, only
 * a library's name tells anything. */
const char *habit_place(struct arena *arena, const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		if (!frame->module || !module_is_c_runtime(frame->module) ||
		    (frame->function && strstr(frame->function, "lock") && !strstr(frame->function, "clock")))
			return frame->function ? arena_printf(arena, " in %s", frame->function)
			       : strstr(frame->module ?: "", ".so")
			               ? arena_printf(arena, " in %s", path_name(frame->module))
			               : "";
	return "";
}

static const char *object_name(struct arena *arena, const struct repeated_call *call)
{
	const struct awaited *awaited = call->awaited.items;

	if (!call->awaited.count)
		return call->wait.kind == WAIT_READ || call->wait.kind == WAIT_WRITE
		               ? arena_printf(arena, "descriptor %d", call->wait.fd)
		               : "a file";
	if (call->wait.call == SYSCALL_connect)
		return awaited->peer.address ?: awaited->peer.path ?: "a socket";
	if (awaited->peer.address && awaited->peer.state != SOCKET_LISTENING)
		return arena_printf(arena, "the connection %s %s", awaited->peer.is_server ? "from" : "to",
		                    awaited->peer.address);
	return awaited_name(arena, awaited);
}

static const char *result_of(struct arena *arena, const struct repeated_call *call)
{
	char *text;

	if (call->error == EAGAIN)
		return call->wait.kind == WAIT_READ ? "there is nothing to read" : "there is no room";
	if (call->error == ECONNREFUSED)
		return "is refused";
	if (call->error == EINPROGRESS)
		return "no data follows";
	if (!call->error)
		return call->wait.kind == WAIT_READ ? "gets end of file" : "nothing comes of it";
	text = arena_strdup(arena, strerror(call->error));
	*text = (char)tolower((uint8_t)*text);
	return arena_printf(arena, "gets \"%s\"", text);
}

static const char *path_phrase(struct arena *arena, const struct repeated_call *call, const char *rate)
{
	const char *path = object_name(arena, call);

	if (call->error == ENOENT)
		return arena_printf(arena, "looks for %s %s, and it is not there", path, rate);
	if (call->error == EEXIST)
		return arena_printf(arena, "tries to create %s %s, and it is already there", path, rate);
	if (!call->error)
		return arena_printf(arena, "looks at %s %s, and it is still there", path, rate);
	return arena_printf(arena, "tries %s %s, and each time %s", path, rate, result_of(arena, call));
}

const char *habit_call_phrase(struct arena *arena, const struct repeated_call *call, const char *rate)
{
	const struct wait *wait = &call->wait;
	const char *verb = wait->call == SYSCALL_connect ? "connects to"
	                   : wait->kind == WAIT_READ     ? "reads"
	                   : wait->kind == WAIT_WRITE    ? "writes to"
	                                                 : NULL;

	if (verb)
		return arena_printf(arena, "%s %s %s, and each time %s", verb, object_name(arena, call), rate,
		                    result_of(arena, call));
	if (wait->kind == WAIT_FLOCK || wait->kind == WAIT_RECORD_LOCK)
		return arena_printf(arena, "%s the lock on %s %s",
		                    call->is_guessed ? "probably tries" : "tries", object_name(arena, call),
		                    rate);
	if (wait->kind == WAIT_OPEN)
		return path_phrase(arena, call, rate);
	if (wait->kind == WAIT_CHILD)
		return arena_printf(arena, "checks %s whether %s has ended", rate,
		                    wait->child ? arena_printf(arena, "pid %d", wait->child) : "a child");
	if (wait->kind == WAIT_LOCK)
		return arena_printf(arena, "waits for a lock, times out and tries again %s", rate);
	if (wait_has(wait, POLLS) && !call->error && !call->total && call->awaited.count)
		return arena_printf(arena, "polls %s %s, and nothing comes", object_name(arena, call), rate);
	if (call->error)
		return arena_printf(arena, "calls %s %s, and each time %s", call->name, rate,
		                    call->error == EAGAIN ? "there is nothing" : result_of(arena, call));
	return arena_printf(arena, "calls %s %s, and gets nothing done", call->name, rate);
}
