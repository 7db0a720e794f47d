/* The variables that a function's code names. */
#pragma once

#include "unwind/module.h"

/* Appends the file addresses that the function at this address names, and those that its direct callees do.
 * Some of them are of code or constants. */
void variables_list(struct module *module, uint64_t address, struct arena *arena, address_vec *list);
