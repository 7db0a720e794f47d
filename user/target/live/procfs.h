/* Whether /proc can be used. Its pids are those of the PID namespace that mounted it, so in another namespace
 * they lead to the wrong processes. */
#pragma once

#include "model/coverage.h"

/* NULL if /proc is of our own PID namespace. */
const struct gap *procfs_gap(void);
/* The inode of our own PID namespace; the host's if that cannot be read. */
uint32_t procfs_pid_namespace(void);
bool procfs_in_host_pid_namespace(void);
/* Fails with -ENOLCK if fdinfo does not list a descriptor's file locks, as before Linux 4.1. */
int procfs_require_file_locks(void);
