/* Reading whole files, replacing them atomically, and listing numbered folders. */
#pragma once

#include <dirent.h>

#include "base/arena.h"

/* Reads a regular file whole and ends it with a NUL. Fails with -EFBIG past the limit, and with -EBADFD
 * for a FIFO or a device, without waiting for it. ret_size may be NULL. */
int file_read(struct arena *arena, const char *path, size_t limit, char **ret, size_t *ret_size);

/* The words for an error of these functions. */
const char *file_problem(int error);

/* Replaces a file atomically: readers see the old content or all of the new. With `durable` that holds
 * after a power cut too. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode, bool durable);

DEFINE_CLEANUP(DIR *, closedir)

/* The next entry whose name is a number, as in /proc. Returns 1, 0 at the end, or a negative errno. */
int folder_next_number(DIR *folder, int *ret);

/* libelf and libdw report a failed read as a damaged file, and only errno distinguishes the two. Clear errno
 * before calling them; afterwards this returns the read's error as a negative errno, or 0. */
int file_read_failure(void);
