/* Where a Go program's runtime keeps things. Even a stripped program has a table of its functions, which the
 * collector needs, and descriptors of its types with their fields' names. Only the formats of those, and of
 * the *module data* that leads to them, are built in here. */
#pragma once

#include "runtime/language.h"

enum {
	GO_SECTIONS = 2,
	GO_LIST_CANDIDATES = 8
};

struct go_layout {
	struct code_range sections[GO_SECTIONS]; /* that may hold the module data */
	uint64_t build_info;

	bool is_before_1_20;
	uint64_t names, units, files, values, functions; /* the parts of the table of functions */
	uint64_t function_count;
	uint64_t quantum; /* the unit of its lengths of code */
	uint64_t text, types, function_data;
	struct code_range globals;
	uint64_t lists[GO_LIST_CANDIDATES]; /* one of these is `allgs`, the slice of all goroutines */

	/* Offsets, under the runtime's own names. */
	uint64_t g_stack_high, g_m, g_sp, g_pc, g_lr, g_syscallsp, g_syscallpc, g_status, g_goid, g_waitsince;
	uint64_t g_waiting, g_gopc, g_startpc;
	uint64_t m_procid;
	uint64_t sudog_g, sudog_elem, sudog_c, sudog_waitlink;
	uint64_t chan_elemtype;
	uint64_t timer_size;
};

/* As the source has it: "time.Time". In the reading's scratch arena. */
const char *go_type_name(struct memory *memory, const struct go_layout *layout, uint64_t type);
void go_read_threads(struct reading *reading, const void *layout);
