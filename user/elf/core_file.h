/* A *core file* holds one process at one instant: segments with its memory, and notes with its threads'
 * registers and the names of its mapped files. It is untrusted, may be cut off, and may be far larger than
 * our memory. So its tables are read once, and its memory only on demand. */
#pragma once

#include "arch/arch.h"

/* One mapping of the process. A core leaves out the content of many, such as code. */
struct core_segment {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* in the core file */
	uint64_t saved;  /* how many of its bytes were written, whether or not the file still has them */
	bool writable;
	bool executable;
};

struct core_thread {
	int tid;
	uint64_t registers[MOST_CORE_REGISTERS]; /* in the kernel's order */
	uint64_t thread_pointer;
};

struct core_mapped_file {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	const char *path;
};

struct core_file {
	struct arena arena;
	int fd;
	const struct arch *arch;
	nsec_t modified;    /* wall-clock time */
	uint64_t size;      /* of the file */
	uint64_t full_size; /* that its segments call for */
	const char *damage; /* the first fault that was found in its tables, or NULL */
	bool may_lack_threads;

	VEC(struct core_segment) segments; /* by address, and not overlapping */
	VEC(struct core_thread) threads;   /* the one that took the signal comes first */
	VEC(struct core_mapped_file) files;

	int pid;
	int parent;
	uint32_t flags; /* the kernel's, of the main thread */
	char name[16];
	char arguments[80]; /* cut to this length by whoever wrote the core */
	int signal;
	bool signal_is_own; /* the process sent it to itself, or faulted */
	uint64_t entry_point;
	uint64_t vdso;
	uint64_t random_bytes; /* AT_RANDOM */
	size_t random_place;   /* how many words of the auxiliary vector come before that entry */
	uint64_t page_size;
	uint64_t run_hash; /* differs between runs of a program, and not between the cores of one run */
};

/* Reads the tables into a zeroed struct, which then owns the descriptor. Where nothing useful can be read it
 * returns why, as a clause about "it", and else NULL. The struct must be closed either way. */
const char *core_file_open(struct core_file *core, int fd);
void core_file_close(struct core_file *core);

const struct core_segment *core_file_segment_at(const struct core_file *core, uint64_t address);
/* Reads memory, as far as one segment has it. Returns how many bytes, or a negative errno. */
ssize_t core_file_read(const struct core_file *core, uint64_t address, void *buffer, size_t size);
