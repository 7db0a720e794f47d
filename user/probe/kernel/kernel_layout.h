/* Where the running kernel keeps the members of kernel_fields.h. It is what CO-RE does for a BPF program,
 * done in user space: there a walk has no limit on its length, and can use the types of modules. */
#pragma once

#include "base/base.h"
#include "probe/kernel/kernel_fields.h"

#define AS_ENUMERATOR(id, ...) AT_##id,
enum kernel_field {
	KERNEL_FIELD_TABLE(AS_ENUMERATOR) KERNEL_FIELDS
};
#undef AS_ENUMERATOR

/* Start with it zeroed. */
struct kernel_layout {
	int offsets[KERNEL_FIELDS]; /* -1 for a member that this kernel lacks */
	bool is_read;
	unsigned modules; /* a bit for each module whose types have been read */
};

/* Reads the layout if this is the first call, or if a module of interest has been loaded since the last. */
int kernel_layout_update(struct kernel_layout *layout);
/* "mutex.owner" */
const char *kernel_field_name(enum kernel_field field);
