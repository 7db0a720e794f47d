/* What threads wait for inside the kernel. A *kernel wait* leads to other threads, such as a lock's owner, or
 * to *resources*: mounts, block devices and the limits of cgroups. Both are read anew in each scan, since
 * they change while the waiter sleeps. No kernel address is kept. */
#pragma once

#include "model/process.h"

enum kernel_wait_kind {
	KERNEL_WAIT_OTHER,          /* it has no actors; its resources, if any, are where it works */
	KERNEL_WAIT_LOCK,           /* a mutex or an rwsem; the actors are its owner, or who may be */
	KERNEL_WAIT_FREEZE,         /* its resource is frozen, or its actor is freezing that */
	KERNEL_WAIT_VFORK,          /* the actor is the child */
	KERNEL_WAIT_USERFAULT,      /* the actors have the userfaultfd open */
	KERNEL_WAIT_CORE_PIPE,      /* it dumps core, and the actors have the pipe's read end */
	KERNEL_WAIT_SIBLING,        /* the actors are threads of its process, which dump core or are to end */
	KERNEL_WAIT_NAMESPACE_EXIT, /* it ends a PID namespace, and the actors are the processes left in it */
	KERNEL_WAIT_KINDS
};

/* A counter that work would move, as far as it has been watched. */
struct progress {
	nsec_t watched_since; /* 0 if it cannot be measured */
	nsec_t watched_until;
	nsec_t changed_at; /* 0 if it has not changed in that time */
};

/* A thread that is to end a kernel wait; or any thread of a process, if `tid` is 0. */
struct actor {
	int pid;
	int tid;
};

struct kernel_wait {
	enum kernel_wait_kind kind;
	int lock;              /* tells the locks of one scan apart */
	const char *object;    /* "the lock of directory /srv", "a page of /srv/f"; or NULL */
	const char *request;   /* the FUSE operation that has no answer, such as "LOOKUP"; or NULL */
	bool is_taken;         /* the server has read that request */
	struct progress taken; /* how long the server has been seen to have it */
	VEC(struct actor) actors;
	bool actors_are_guessed;
	int_vec resources; /* the likeliest first */
	bool resources_are_guessed;
	nsec_t began;         /* of an NFS call, whose thread wakes at each retry; else 0 */
	const char *cgroup;   /* NULL without BPF */
	const char *missing;  /* a sentence on what could not be read, or NULL */
	struct progress runs; /* of the thread itself, where its last run does not give the wait's age */
};

enum resource_kind {
	RESOURCE_FILESYSTEM,
	RESOURCE_FUSE,
	RESOURCE_NFS,
	RESOURCE_DEVICE,
	RESOURCE_IO_LIMIT, /* one that holds requests back now */
	RESOURCE_MEMORY_LIMIT,
	RESOURCE_KINDS
};

struct resource {
	enum resource_kind kind;
	uint64_t device;  /* a filesystem's or a block device's number; for an I/O limit, its device's */
	const char *name; /* a mount point, "sda", a device-mapper name or a cgroup; never NULL */
	/* Of a filesystem: "ext4", "fuse.sshfs". Of a device: "dm", "multipath", "loop", "nbd" or NULL. */
	const char *type;
	const char *source;  /* what is mounted, a loop device's backing file, or a limit's value; or NULL */
	const char *address; /* of an NFS server, or NULL */
	bool is_unmounted;   /* no mount of it was found, so `name` is only a description */
	int mounted_in;      /* a process whose mount namespace has it, if the host's does not; else 0 */
	bool is_halted;      /* frozen, or suspended */
	int reads;           /* how many requests a device has in flight */
	int writes;
	/* A thread waits for its I/O. That count lacks flushes, and what a device-mapper target
	 * holds back. */
	bool is_awaited;
	/* A filesystem's device; a device's limits, and the devices or the mount that it rests on. */
	int_vec below;
	int_vec servers;       /* the processes that have a FUSE connection open, or that run an nbd device */
	nsec_t exceeded_since; /* of a memory limit, as its cgroup's pressure suggests; or 0 */
	struct progress progress;
	struct progress transfer; /* of a FUSE server: more I/O than a heartbeat or a log would make */

	bool is_shunned;         /* a read of its files could block, so none is opened; never saved */
	uint64_t throttle_group; /* an I/O limit's address in the kernel; never saved */
};

/* The kernel waits and resources of one scan. Each is referred to by its index plus 1. */
struct kernel_view {
	struct arena arena;
	VEC(struct kernel_wait) waits;
	VEC(struct resource) resources;
};

/* For a link from the thread to an actor. Each is a literal, in which %s stands for the actor. */
extern const char *const kernel_wait_phrases[KERNEL_WAIT_KINDS];

/* Both give NULL for a number that is out of range, as it can be in evidence. */
struct kernel_wait *kernel_wait_at(const struct kernel_view *view, int number);
struct resource *resource_at(const struct kernel_view *view, int number);
/* The likeliest of its resources, or NULL. */
struct resource *kernel_wait_resource(const struct kernel_view *view, const struct kernel_wait *wait);

enum kernel_area kernel_area_of(const struct stack *stack);
bool kernel_stack_has(const struct stack *stack, const char *part_of_name);
/* Whether the thread is in D state, or in one of the interruptible sleeps that are just as stuck. The latter
 * show only once its kernel stack has been read. */
bool thread_waits_in_kernel(const struct thread *thread);
/* Whether the thread keeps waking to sleep again, and nothing records since when. */
bool kernel_wait_is_retried(const struct thread *thread, const struct kernel_wait *wait);
bool kernel_view_shuns(const struct kernel_view *view, uint64_t device);
/* The kernel's own form of a device number differs from the one that stat() gives. */
uint32_t device_to_kernel(uint64_t device);
uint64_t device_from_kernel(uint32_t number);
/* How long a resource must be seen to stand still before that counts. */
nsec_t progress_window(nsec_t min_age);
