/* Go's table of functions: their names, lines, inlined calls and the sizes of their frames. */
#pragma once

#include "runtime/go/layout.h"

/* The state of one reading. */
struct go {
	struct reading *reading;
	struct memory *memory;
	struct arena *scratch;
	const struct go_layout *at;
	struct table sites;
	struct table texts;
	struct table channel_types;
};

/* One address in the program's code. */
struct go_site {
	uint64_t pc;
	struct code_range function;
	const char *name;                 /* of the function that it really is in */
	VEC(const struct frame *) frames; /* innermost first; that function comes last */
	int64_t frame_size; /* with the return address, if that is on the stack; -1 if unknown */
	bool defers;
};

/* Reads a number of variable length, and moves the address past it. */
uint32_t go_next_number(struct memory *memory, uint64_t *address);
/* NULL outside Go's code. For a return address, pass the address before it. */
const struct go_site *go_site_at(struct go *go, uint64_t pc);
/* The name of the function that starts exactly here, or NULL. */
const char *go_function_at(struct go *go, uint64_t entry);
/* Empty if there is none. The runtime's own come first, and are found quickly. */
struct code_range go_find_function(struct go *go, const char *name);
