/* The few kernel types that our BPF objects read, cut out of the running kernel's BTF. Given the whole of it,
 * libbpf reads its 6 MB anew for each object, and goes through all its types once for each of ours. */
#pragma once

#include "base/base.h"

struct kernel_types {
	const char *path;     /* for btf_custom_path; NULL leaves libbpf to read them all */
	int task_iterator_id; /* of bpf_iter_task in the kernel's own BTF, or 0 */
};

/* To be called once: the file stays open for good. */
int kernel_types_read(struct kernel_types *ret);
