/* The few kernel types that our BPF objects read, extracted from the running kernel's BTF. Given the whole
 * BTF, libbpf would read its 6 MB again for each object, and search all its types once for each of ours. */
#pragma once

#include "base/base.h"

struct kernel_types {
	const char *path;     /* for btf_custom_path; if NULL, libbpf reads the whole BTF */
	int task_iterator_id; /* of bpf_iter_task in the kernel's own BTF, or 0 */
};

/* Call it only once: the file behind `path` stays open until exit. */
int kernel_types_read(struct kernel_types *ret);
