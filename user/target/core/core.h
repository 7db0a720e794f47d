/* The back end that reads a process from a core file. */
#pragma once

#include "base/table.h"
#include "model/registers.h"
#include "target/core/address_space.h"
#include "target/target.h"

/* A core has no clock, so this is the time of everything in it. */
#define CORE_TIME SECOND

struct core {
	struct target_backend backend;
	struct core_file file;
	struct address_space space;
	VEC(struct task_record) records; /* by tid */
	struct table thread_pointers;    /* by tid */
};

/* Takes the descriptor. `root` stands for / in the paths of programs and libraries, and may be NULL. Returns
 * as core_file_open() does. The struct must not move, and must be closed either way. */
const char *core_open(struct core *core, int fd, const char *root);
void core_close(struct core *core);
