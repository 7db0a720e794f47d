/* What one descriptor of another process is. For guarded work only: a file server may not answer. */
#pragma once

#include "model/descriptor.h"

const char *descriptor_path(struct arena *arena, int tid, const char *folder, int fd);
/* The text of its fdinfo. */
int descriptor_peek_info(struct arena *arena, int tid, int fd, const char **ret);
/* Fills in all but `fd`, which says which, and `lock`. */
int descriptor_peek(struct arena *arena, int tid, const char *info, struct descriptor *descriptor);
/* Which kind of socket is at that path. */
int descriptor_peek_socket(const char *path, enum descriptor_kind *ret);
/* The number in a link such as "pipe:[7]", given "pipe:["; or 0. */
uint64_t descriptor_link_inode(const char *link, const char *prefix);
