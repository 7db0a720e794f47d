/* All that a file says about one place in its code. Worked out once, for every thread that stands there. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/module.h"

struct site {
	struct symbol function;
	struct cfi_rule rule;
	struct call_site call; /* the one that returns here */
	bool entry;            /* in the code that the process started with */
	bool measured;
	int64_t frame_size;
};

/* For a return address, describes the call before it. The result lives as long as the module. */
struct site *site_get(struct module *module, uint64_t address, bool returns_here);
/* Works out the frame pointer from the stack pointer, where the frame needs it and the function's code leaves
 * no doubt. */
void site_recover_frame_pointer(const struct module *module, struct site *site, struct registers *registers);
