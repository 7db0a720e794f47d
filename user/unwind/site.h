/* A *site* is all that a module says about one address in its code. It is computed once, and shared by every
 * thread whose stack has that address. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/module.h"

struct site {
	struct symbol function;
	struct cfi_rule rule;
	struct call_site call; /* the call that returns here */
	bool entry;            /* it is in the program's entry code, such as _start */
	bool measured;
	int64_t frame_size;
};

/* With `returns_here`, the address is a return address, and the site describes the call before it. The result
 * lives as long as the module. */
struct site *site_get(struct module *module, uint64_t address, bool returns_here);
/* If the frame needs a frame pointer that is unknown, computes it from the stack pointer, provided that the
 * function's code makes the frame's size certain. */
void site_recover_frame_pointer(struct module *module, struct site *site, struct registers *registers);
