/* Turns C++ and Rust symbols into readable names. */
#pragma once

#include "base/arena.h"

/* "std::mutex::lock" for a C++ or Rust symbol, without its parameters; any other name as it is. */
const char *demangle(struct arena *arena, const char *symbol);
