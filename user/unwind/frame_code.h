/* What a file's instructions say about a frame, beyond its call frame information. Addresses
 * are the file's. */
#pragma once

#include "unwind/module.h"

struct call {
	bool found;
	uint64_t target; /* of a direct call; else 0 */
	uint64_t slot;   /* where the loader put the target, for a call through the PLT or the GOT; else 0 */
};

struct call code_call_before(const struct module *module, uint64_t return_address);
/* Whether the file's entry point leads straight to this return address. */
bool code_is_entry(const struct module *module, uint64_t return_address);
/* How far rbp is above rsp at this address in the function; negative unless that is certain. */
int64_t code_frame_size(const struct module *module, const struct symbol *function, uint64_t address);
