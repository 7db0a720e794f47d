/* Finds out what a descriptor of another process refers to. Call these only under guard_run(), since a file
 * server may not answer. */
#pragma once

#include "model/descriptor.h"

const char *descriptor_path(struct arena *arena, int tid, const char *folder, int fd);
/* Reads the text of the descriptor's fdinfo file. */
int descriptor_peek_info(struct arena *arena, int tid, int fd, const char **ret);
/* The caller sets `fd`. Fills in the kind, device, inode, path and access mode. `info` is the
 * text of fdinfo. */
int descriptor_peek(struct arena *arena, int tid, const char *info, struct descriptor *descriptor);
/* Fills in the kind and the type of the socket at that path. */
int descriptor_peek_socket(struct arena *arena, const char *path, struct descriptor *descriptor);
/* If the path, from that folder, leads to a FIFO, fills in its kind, device and inode. */
bool descriptor_peek_fifo(int folder, const char *path, struct descriptor *descriptor);
/* The number in a link such as "pipe:[7]", given "pipe:["; or 0. */
uint64_t descriptor_link_inode(const char *link, const char *prefix);
