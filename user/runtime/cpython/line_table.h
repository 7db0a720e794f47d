/* Decodes a code object's tables of lines and of exception handlers. A position is in bytes up to 3.9, and
 * else in instructions. */
#pragma once

#include "runtime/cpython/frames.h"

int python_line_at(int minor, const struct python_code *code, int64_t position);
/* How many slots of the stack the innermost handler at that position keeps. */
int python_kept_slots_at(const struct python_code *code, int64_t position);
