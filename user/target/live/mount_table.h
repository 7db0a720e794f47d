/* The mounts of a mount namespace, from /proc/PID/mountinfo. Reading that touches none of them. */
#pragma once

#include "base/arena.h"

struct mount_entry {
	int id;
	uint64_t device;
	const char *root; /* the folder of the filesystem that is mounted */
	const char *point;
	const char *type;
	const char *source;
	const char *options; /* the filesystem's own */
};

typedef VEC(struct mount_entry) mount_table;

/* Modifies the text in place. The entries point into it. */
mount_table mount_table_parse(struct arena *arena, char *text);
/* Undoes the kernel's octal escapes, such as \040, in place. */
char *mount_unescape(char *text);
/* The mount that an absolute path is on, by its text alone, so symbolic links are not followed. */
const struct mount_entry *mount_of_path(const mount_table *table, const char *path);
/* The best mount to name a filesystem by: one of its whole tree, which no other mount covers. */
const struct mount_entry *mount_of_device(const mount_table *table, uint64_t device);
/* The value of "name=" among the options, or NULL. */
const char *mount_option(struct arena *arena, const struct mount_entry *entry, const char *name);
