/* The *layout* of a glibc build: the addresses of the locks that fork takes, of malloc's initialisation flag,
 * and of the code that uses them. A *site* is an instruction to probe. */
#pragma once

#include "model/process.h"

/* An instruction to probe. */
struct code_site {
	uint64_t address; /* in the ELF file; 0 if there is none */
	uint64_t file_offset;
	bool branches_on_flag; /* the instruction is a branch that follows a comparison of the flag with 0 */
};

/* Addresses are the ELF file's, and 0 where this build has no such thing or it was not found. */
struct libc_layout {
	enum libc_family family;
	char version[16];      /* "2.17" */
	uint64_t load_address; /* of the segment at file offset 0 */

	uint64_t flag; /* __malloc_initialized */
	int flag_size;
	bool three_state;     /* -1, 0, 1: this build can leak its fork locks */
	bool atfork_handlers; /* as in 2.12: the locks are taken by handlers, outside stdio's list lock */
	uint64_t list_lock;
	uint64_t main_arena_lock;
	uint64_t fork_depth;      /* atfork_recursive_cntr, up to 2.23: the parent unlocks only at 0 */
	uint64_t stdio_list_lock; /* list_all_lock: {int word; int count; void *owner} */

	uint64_t init_start; /* the code that stores to the flag */
	uint64_t init_end;
	struct code_site init_done; /* just after its last store to the flag; with a bool, its return */
	struct code_site lock_parent;
	struct code_site unlock_parent;
	struct code_site unlock_child;

	char problem[160]; /* a message for the user on why something is missing */
};

/* Needs no symbols and no build id. Returns 0 if the locks and the sites were found and passed their
 * checks. Otherwise it sets `problem`, and still fills in the family, the version and `three_state` as far
 * as it can; no site is then set, but the flag and the locks are if they passed. The file is untrusted. */
int libc_layout_locate(int fd, struct libc_layout *ret);
