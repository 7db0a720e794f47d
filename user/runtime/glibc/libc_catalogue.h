/* The libc files that processes map, each examined once. */
#pragma once

#include "runtime/glibc/libc_layout.h"
#include "target/target.h"

struct libc_entry {
	int serial;
	uint64_t device;
	uint64_t inode;
	nsec_t changed; /* an inode's number is used again once its file is gone */
	struct libc_layout layout;
	bool located;
	bool in_use;
};

struct libc_catalogue {
	struct libc_entry *entries;
	size_t count;
	int last_serial;
};

/* The entries that these return move at the next call. */
int libc_catalogue_add(struct libc_catalogue *catalogue, int pid, int fd, const struct libc_entry **ret);
/* Returns a descriptor of a file that the user named, or says why not. */
int libc_catalogue_open(struct libc_catalogue *catalogue, const char *path, const struct libc_entry **ret);
struct libc_entry *libc_catalogue_find(const struct libc_catalogue *catalogue, int serial);
/* Drops those not marked `in_use`, and clears the mark on the rest. */
void libc_catalogue_sweep(struct libc_catalogue *catalogue);
void libc_catalogue_free(struct libc_catalogue *catalogue);
