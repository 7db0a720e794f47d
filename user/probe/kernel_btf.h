/* The running kernel's BTF, parsed in place. libbpf would copy its 6 MB twice, which would take a third of
 * the time of a `check`. */
#pragma once

#include <linux/btf.h>

#include "base/base.h"

struct kernel_btf {
	char *bytes;
	size_t size;
	const char *names;
	size_t names_size;
	uint32_t *offsets; /* of each type in `bytes`, by its id; 0 is void */
	uint32_t count;
};

int kernel_btf_open(struct kernel_btf *btf);
void kernel_btf_close(struct kernel_btf *btf);

static inline const struct btf_type *kernel_btf_type(const struct kernel_btf *btf, uint32_t id)
{
	return (const void *)(btf->bytes + btf->offsets[id]);
}
