/* Diagnostics on stderr. Their text is made printable, so it may hold names from a target. */
#pragma once

#include "base/base.h"

/* Both return the error as a negative errno; log_errno() also appends its description. */
int log_error(int error, const char *format, ...) printf_like(2);
int log_errno(int error, const char *format, ...) printf_like(2);
/* Silent unless HANGSNOOP_DEBUG is set. */
void log_debug(const char *format, ...) printf_like(1);
bool log_debugging(void);
