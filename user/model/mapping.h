/* A process's memory mappings. A `struct mapping` is one line of /proc/PID/maps. */
#pragma once

#include "base/arena.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;   /* 0 for anonymous memory */
	const char *path; /* without " (deleted)"; "[heap]" and its like; or "" */
	bool writable;
	bool executable;
	bool shared;
	bool deleted;
};

/* In order of address. */
typedef VEC(struct mapping) mapping_vec;

const struct mapping *mapping_find(const mapping_vec *mappings, uint64_t address);
/* The start of the C library's image, or NULL. */
const struct mapping *mapping_find_libc(const mapping_vec *mappings);

/* Cuts off the " (deleted)" by which the kernel marks a file that has no name any more. Returns whether it
 * was there. */
bool path_cut_deleted(char *path);
/* Judges by the file name, which is what the dynamic loader looks for. */
bool module_is_libc(const char *path);
/* True for libc, and for the parts of it that can be separate files: libpthread and librt. */
bool module_is_c_runtime(const char *path);
