/* The *catalogue* caches the layout of each libc file that processes map, so that each file is
 * examined only once. */
#pragma once

#include "runtime/glibc/libc_layout.h"
#include "target/target.h"

struct libc_entry {
	int serial;
	uint64_t device;
	uint64_t inode;
	nsec_t changed; /* mtime plus size, since an inode number is reused once its file is gone */
	struct libc_layout layout;
	bool located;
	bool in_use;
};

struct libc_catalogue {
	struct libc_entry *entries;
	size_t count;
	int last_serial;
};

/* The entry that this function or the next returns is valid only until the catalogue changes. */
int libc_catalogue_add(struct libc_catalogue *catalogue, int pid, int fd, const struct libc_entry **ret);
/* Opens and adds a libc that the user named. Returns its descriptor, or logs an error and returns a
 * negative errno. */
int libc_catalogue_open(struct libc_catalogue *catalogue, const char *path, const struct libc_entry **ret);
struct libc_entry *libc_catalogue_find(const struct libc_catalogue *catalogue, int serial);
/* Drops the entries not marked `in_use`, and clears the mark on the rest. */
void libc_catalogue_sweep(struct libc_catalogue *catalogue);
void libc_catalogue_free(struct libc_catalogue *catalogue);
