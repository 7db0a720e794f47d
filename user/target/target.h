/* Bounded reads of another process that never stop it and never block us for long. Each fails with
 * -ETIMEDOUT if the process cannot be read without blocking. For one calling thread only. */
#pragma once

#include "model/mapping.h"

struct target {
	int pid;
	int tid; /* a live thread: after its main thread exits, a process shows nothing under its pid */
};

/* A file in its /proc folder, such as "status". ret_size may be NULL. */
int target_read_file(struct target target, const char *name, struct arena *arena, char **ret,
                     size_t *ret_size);
int target_read_link(struct target target, const char *name, struct arena *arena, const char **ret);
int target_read_maps(struct target target, struct arena *arena, mapping_vec *ret);
/* All of it or -EFAULT. */
int target_read_memory(struct target target, uint64_t address, void *buffer, size_t size);
/* The very file that is mapped, also in a container or after an upgrade has deleted it. */
int target_open_mapping(struct target target, const struct mapping *mapping);
int target_open_in_root(struct target target, const char *path);

/* The start of its C library's image, or NULL. */
const struct mapping *target_find_libc(const mapping_vec *mappings);

/* For guarded work only: these can block. */
int target_peek(int tid, uint64_t address, void *buffer, size_t size);
int target_peek_link(struct arena *arena, const char *path, const char **ret);

/* Whether an error only says that the process has ended or moved on. */
static inline bool target_is_gone(int error)
{
	return error == -ESRCH || error == -ENOENT;
}
