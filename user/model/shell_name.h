/* Tells shells by the names of their programs. */
#pragma once

#include "base/base.h"

/* Any shell, whatever its syntax. */
bool name_is_shell(const char *name);
/* One that reads the syntax of sh. */
bool name_is_bourne_shell(const char *name);
/* For the file name of an executable, which for a shell can be busybox. A finding's site rests on this list,
 * so it must not change. */
bool executable_is_shell(const char *name);
