/* Reads kernel stacks and kernel memory with BPF. A *task* is the kernel's address of a thread, as in its
 * task_record. */
#pragma once

#include "base/table.h"

struct kernel_probe;

int kernel_probe_open(struct kernel_probe **ret);
void kernel_probe_close(struct kernel_probe *probe);

/* Reads the stacks of all these tasks in one pass. For each that still exists, `ret` gets a string_vec with a
 * line for each frame, innermost first, as kallsyms words it: "fuse_lookup+0x5c/0x170 [fuse]". */
int kernel_probe_read_stacks(struct kernel_probe *probe, const uint64_t *tasks, size_t count,
                             struct arena *arena, struct table *ret);
/* Reads up to LARGEST_PEEK bytes. Fails with -EFAULT where nothing is mapped. */
int kernel_probe_peek(struct kernel_probe *probe, uint64_t address, void *buffer, size_t size);
