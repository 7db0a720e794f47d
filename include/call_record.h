/* What bpf/calls.bpf.c and user space share. A *tally* counts the system calls of one thread that had the
 * same number, the same object and the same kind of result. */
#pragma once

#include "record_registers.h"

enum {
	MOST_CALL_NUMBERS = 512,
	MOST_TALLIES = 4096,
	/* A thread's further calls are counted without their objects, so that it cannot fill the map alone.
	 */
	MOST_OBJECTS_OF_THREAD = 96,
	LONGEST_OBJECT_NAME = 256,
	CHILD_EXITED = -1 /* in place of a call's number */
};

/* Which arguments name a call's object. */
enum call_shape {
	SHAPE_PLAIN,  /* none */
	SHAPE_VALUES, /* the first two, as they are */
	SHAPE_FD,     /* the first is a descriptor */
	SHAPE_FLOCK,
	SHAPE_FCNTL,
	SHAPE_CONNECT,
	SHAPE_PATH,       /* the first is a path */
	SHAPE_PATH_AT,    /* the second is */
	SHAPE_SYMLINK_AT, /* the third is */
	SHAPE_LINK_AT,    /* the fourth is */
	SHAPE_OPEN,       /* as SHAPE_PATH and SHAPE_PATH_AT, and the result is a descriptor */
	SHAPE_OPEN_AT
};

/* Which argument is the path. The one before it, if any, is the folder that it starts from. */
static inline int path_argument(__u64 shape)
{
	return shape == SHAPE_PATH || shape == SHAPE_OPEN ? 0
	       : shape == SHAPE_SYMLINK_AT                ? 2
	       : shape == SHAPE_LINK_AT                   ? 3
	                                                  : 1;
}

struct tally_key {
	int pid;
	int tid;
	int number;
	int result;     /* a negative errno, 0, or 1 for any positive result */
	char child[16]; /* if a new descendant of the thread made the call: its name */
	__u64 object;
	__u64 detail;
};

/* A `struct flock` of a 64-bit program, without its pid. */
struct lock_request {
	short type;
	short whence;
	__s64 start;
	__s64 length;
};

struct tally {
	__u64 count;
	__u64 total; /* of the positive results */
	__u64 first; /* when */
	__u64 last;
	__u64 inode; /* of the call's descriptor, or 0 */
	__u64 shape; /* SHAPE_PLAIN if the object was not noted */
	struct lock_request lock;
	__u64 registers[RECORD_REGISTERS]; /* at the first call, in DWARF's order */
	/* The path or the socket address that the call names. For a lock, the path that its file was opened
	 * by, if that was seen. */
	union {
		char bytes[LONGEST_OBJECT_NAME];
		__u64 words[LONGEST_OBJECT_NAME / 8];
	} name;
};
