/* The *defaults file* is /etc/default/hangsnoop. systemd's EnvironmentFile= skips a line that has `export` or
 * a byte order mark, and a whole file that is not UTF-8. So before each start the service rewrites the file
 * in the syntax that systemd does read, and logs each line that has no effect. */
#pragma once

#include "base/arena.h"

/* hangsnoop.service runs `hangsnoop convert-defaults FROM TO`. It is not a command for people. */
#define DEFAULTS_FILE_COMMAND "convert-defaults"

struct converted_defaults {
	const char *environment; /* the content for EnvironmentFile= */
	string_vec problems;     /* each as "LINE: what is wrong, and what to do" */
};

struct converted_defaults defaults_file_parse(struct arena *arena, const char *content, size_t size);
/* Returns the exit status. A missing file counts as an empty one. */
int defaults_file_convert(const char *from, const char *to);
