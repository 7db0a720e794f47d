#include "base/log.h"

#include "base/text.h"

static void log_line(const char *cause, const char *format, va_list arguments)
{
	cleanup(arena_free) struct arena arena = {};

	fprintf(stderr, "hangsnoop: %s%s%s\n",
	        text_printable(&arena, arena_vprintf(&arena, format, arguments)), cause ? ": " : "",
	        cause ? cause : "");
}

int log_error(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(NULL, format, arguments);
	va_end(arguments);
	return -abs(error);
}

int log_errno(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(strerror(abs(error)), format, arguments);
	va_end(arguments);
	return -abs(error);
}

bool log_debugging(void)
{
	return getenv("HANGSNOOP_DEBUG") != NULL;
}

void log_debug(const char *format, ...)
{
	va_list arguments;

	if (!log_debugging())
		return;
	va_start(arguments, format);
	log_line(NULL, format, arguments);
	va_end(arguments);
}
