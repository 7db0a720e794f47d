#include "model/language.h"

const char *const language_wait_kind_names[LANGUAGE_WAIT_KINDS] = {
	[ON_SYSTEM_CALL] = "system-call",
	[ON_LOCK] = "lock",
	[ON_THREAD_END] = "thread-end",
	[ON_PROCESS_END] = "process-end",
	[ON_FUTURE] = "future",
	[ON_CONDITION] = "condition",
	[ON_CHANNEL] = "channel",
	[ON_ROOM] = "room",
	[ON_WORK] = "work",
	[ON_TIMER] = "timer",
	[ON_NOBODY] = "nobody",
	[ON_EVENT_LOOP] = "event-loop",
	[ON_INPUT] = "input",
	[ON_OUTPUT] = "output",
	[ON_CLIENTS] = "clients",
	[ON_CONNECTION] = "connection",
};

const char *const holder_basis_names[HOLDER_BASES] = {
	[HOLDER_UNKNOWN] = "unknown", [HOLDER_RECORDED] = "recorded", [HOLDER_INFERRED] = "inferred",
	[HOLDER_GUESSED] = "guessed", [HOLDER_STARVED] = "starved",
};

const char *const thread_role_names[THREAD_ROLES] = {
	[THREAD_OF_PROGRAM] = "program",
	[THREAD_MAIN] = "main",
	[THREAD_OF_RUNTIME] = "runtime",
};

static const struct {
	const char *title;
	const char *tool;
} languages[LANGUAGES] = {
	[LANGUAGE_NATIVE] = {"native code", "`gdb -p PID` prints its frames"},
	[LANGUAGE_PYTHON] = {"Python", "`py-spy dump --pid PID` prints its frames"},
	[LANGUAGE_JAVA] = {"Java", "`jstack PID` prints its frames and locks"},
	[LANGUAGE_GO] = {"Go", "`dlv attach PID` lists its goroutines"},
	[LANGUAGE_NODE] = {"Node", "`node inspect -p PID` shows where it is"},
	[LANGUAGE_RUBY] = {"Ruby", "`rbspy snapshot --pid PID` prints its frames"},
};

const char *language_title(enum language language)
{
	return languages[language].title;
}

const char *language_tool(enum language language)
{
	return languages[language].tool;
}

struct language_thread *language_threads_find(const language_thread_vec *threads, int tid)
{
	return threads->count
	               ? bsearch(&tid, threads->items, threads->count, sizeof(*threads->items), compare_ints)
	               : NULL;
}
