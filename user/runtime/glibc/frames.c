#include "runtime/glibc/frames.h"

#include <ctype.h>

#include "base/text.h"
#include "model/mapping.h"

enum {
	NEAREST_CALLERS = 3
};

static bool is_in_libc(const struct frame *frame)
{
	return !frame->signal && module_is_c_runtime(frame->module);
}

static size_t end_of_call(const struct stack *stack, size_t first)
{
	while (first < stack->frames.count && is_in_libc(&stack->frames.items[first]))
		first++;
	return first;
}

static bool starts_threads(const char *function)
{
	return text_in(function, "start_thread", "clone", "clone3", "__clone", "__clone3",
	               "__libc_start_main", "__libc_start_call_main");
}

static const char *entry_of(const struct stack *stack, size_t first, size_t end)
{
	while (end-- > first) {
		const char *function = stack->frames.items[end].function;

		if (function && !starts_threads(function))
			return function;
	}
	return NULL;
}

/* The function by which the thread entered libc for its present wait, or NULL. */
static const char *entry_function(const struct stack *stack)
{
	const char *entry = entry_of(stack, 0, end_of_call(stack, 0));

	return text_after(entry, "__lll_") ? NULL : entry;
}

const struct frame *frames_caller(const struct stack *stack)
{
	size_t end = end_of_call(stack, 0);

	return end < stack->frames.count ? &stack->frames.items[end] : NULL;
}

static bool is_standard_library(const char *function)
{
	const char *name = text_after(function, "<") ?: function;

	return text_after(name, "std::") || text_after(name, "core::") || text_after(name, "__gthread_") ||
	       text_after(name, "__cxa_") || text_after(name, "boost::");
}

/* The first caller outside libc and the language's standard library, whose frames are the same
 * for every lock. */
static const struct frame *own_caller(const struct stack *stack)
{
	for (size_t i = end_of_call(stack, 0); i < stack->frames.count; i++)
		if (!is_in_libc(&stack->frames.items[i]) &&
		    !is_standard_library(stack->frames.items[i].function))
			return &stack->frames.items[i];
	return NULL;
}

struct runtime_call frames_call(const struct stack *stack)
{
	return (struct runtime_call){entry_function(stack), own_caller(stack)};
}

bool frames_pass_through(const struct stack *stack, const char *prefix)
{
	for (size_t i = end_of_call(stack, 0); i-- > 0;)
		if (text_after(stack->frames.items[i].function, prefix))
			return true;
	return false;
}

/* "lock" is a word of "lock_slow" and of "SpinLock", but not of "block_on". */
static bool has_word(const char *name, const char *word)
{
	for (const char *at = name; at && (at = strcasestr(at, word)); at++)
		if (at == name || isupper((unsigned char)*at) || !isalpha((unsigned char)at[-1]))
			return true;
	return false;
}

static bool names(const struct stack *stack, const char *word)
{
	size_t first = end_of_call(stack, 0);

	for (size_t i = first; i < MIN(first + NEAREST_CALLERS, stack->frames.count); i++)
		if (has_word(stack->frames.items[i].function, word))
			return true;
	return false;
}

bool frames_name_a_condition(const struct stack *stack)
{
	return frames_pass_through(stack, "pthread_cond_") || names(stack, "condvar") ||
	       names(stack, "cond_wait");
}

bool frames_name_a_lock(const struct stack *stack)
{
	return !frames_name_a_condition(stack) && (names(stack, "lock") || names(stack, "mutex") ||
	                                           names(stack, "spinlock") || names(stack, "rwlock"));
}

bool frames_in_other_allocator(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		if (!is_in_libc(frame) &&
		    (text_in(frame->function, "malloc", "calloc", "realloc", "free", "posix_memalign") ||
		     (strstr(path_name(frame->module ?: ""), "malloc") &&
		      strstr(path_name(frame->module), ".so"))))
			return true;
	return false;
}

bool frames_in_signal_handler(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		if (frame->signal)
			return true;
	return false;
}

bool frames_in_allocator(const struct stack *stack)
{
	static const char *const names[] = {"malloc",         "calloc",        "realloc", "free",
	                                    "cfree",          "memalign",      "mallopt", "valloc",
	                                    "posix_memalign", "aligned_alloc", "_int_",   "mallinfo"};

	for (size_t depth = end_of_call(stack, 0); depth-- > 0;)
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (text_after(stack->frames.items[depth].function, names[i]))
				return !frames_pass_through(stack, "freeaddrinfo");
	return false;
}

static bool takes_no_lock(const char *function)
{
	return text_in(function, "read", "readv", "write", "writev", "recv", "recvfrom", "recvmsg", "send",
	               "sendto", "sendmsg", "poll", "ppoll", "select", "pselect", "epoll_wait", "epoll_pwait",
	               "accept", "accept4", "connect", "pause", "sleep", "usleep", "nanosleep",
	               "clock_nanosleep", "sigsuspend", "sigwait", "wait", "waitpid", "wait4", "waitid",
	               "flock", "fcntl", "syscall", "raise", "kill", "pthread_kill", "sched_yield",
	               "sem_wait", "sem_timedwait", "pthread_join", "pthread_once", "pthread_cond_wait",
	               "pthread_cond_timedwait", "pthread_mutex_lock", "pthread_barrier_wait",
	               "pthread_rwlock_rdlock", "pthread_rwlock_wrlock");
}

/* libc never makes these system calls with one of its locks held. This helps where the
 * frames have no names. */
static bool is_plain_sleep(const struct wait *wait)
{
	enum wait_kind kind = wait_indefinite_kind(wait);

	return kind == WAIT_JOIN || kind == WAIT_SIGNAL || kind == WAIT_EPOLL ||
	       wait->call == SYSCALL_nanosleep || wait->call == SYSCALL_clock_nanosleep;
}

enum runtime_use frames_libc_use(const struct thread *thread, bool waits_for_it)
{
	const struct stack *stack = &thread->stack;
	enum runtime_use use = stack->complete ? RUNTIME_USE_NONE : RUNTIME_USE_UNKNOWN;

	for (size_t first = 0, end; first < stack->frames.count; first = end + 1) {
		bool interrupted = first && stack->frames.items[first - 1].signal;

		end = end_of_call(stack, first);
		if (end == first || takes_no_lock(entry_of(stack, first, end)))
			continue;
		if (!first && (waits_for_it || is_plain_sleep(&thread->wait)))
			continue;
		/* Skip the libc frames that started the thread, which have nothing beneath them but the
		 * program's _start. Also skip the outer frames of an incomplete stack, which may be wrong. */
		if (first && !interrupted && (!stack->complete || end + 1 >= stack->frames.count))
			continue;
		use = MAX(use, interrupted ? RUNTIME_USE_INTERRUPTED : RUNTIME_USE_INSIDE);
	}
	return use;
}
