/* A *kernel reader* works out what threads wait for inside the kernel, for one round. Where it can, it goes
 * from the entry that a sleeping thread has put on a queue to the object that owns the queue. The names on
 * the kernel stack only say which kind of object to expect. */
#pragma once

#include "collect/collect.h"
#include "collect/kernel/kernel_memory.h"
#include "target/live/mount_table.h"

enum {
	DEEPEST_RESOURCE = 8 /* how far a walk goes down a stack of mounts and devices */
};

/* A thread whose wait is being read. */
struct sleeper {
	int pid;
	const struct thread *thread;
	struct kernel_wait wait;
	uint64_t task; /* 0 without BPF, which leaves all below empty */
	uint64_t stack_pointer;
	address_vec words; /* of its kernel stack, from there up */
};

/* A mounted filesystem: a `struct super_block`. */
struct super {
	uint64_t address;
	uint64_t device;
	const char *type;
};

/* Do not copy or move it after kernel_reader_open(). */
struct kernel_reader {
	struct collector *collector;
	struct snapshot *snapshot;
	struct kernel_view *view;
	struct arena arena;
	struct kernel_memory memory; /* its `probe` is NULL without BPF */

	/* Each is filled in when it is first needed. */
	struct table tasks;        /* each thread's record, by its task */
	struct table list_heads;   /* by the address of a waiter */
	struct table locks;        /* a lock's first kernel wait, by its address */
	struct table cgroups;      /* paths, by address */
	struct table mount_tables; /* by mount namespace */
	VEC(struct super *) supers;
	struct table supers_by_address;
	struct table supers_by_private; /* by s_fs_info */
	struct table devices;           /* a number, by the address of its block_device, gendisk or queue */
	struct table disks;             /* a gendisk, by its number */
	struct table holders;           /* of a kernel object that files refer to, by its address */
};

/* kernel_reader.c */
void kernel_reader_open(struct kernel_reader *reader, struct collector *collector, struct snapshot *snapshot);
void kernel_reader_close(struct kernel_reader *reader);
/* NULL unless that is a thread that the look has found. */
const struct task_record *kernel_reader_task(struct kernel_reader *reader, uint64_t task);
/* The text of /proc/TID/NAME, or NULL. Only for files that take no lock of the process. */
char *kernel_reader_proc(struct kernel_reader *reader, int tid, const char *name);
/* The text of a small file, such as one in /sys, without its last newline; or NULL. */
char *kernel_reader_file(struct kernel_reader *reader, const char *format, ...) printf_like(2);
const mount_table *kernel_reader_mounts(struct kernel_reader *reader, int tid);
/* These two add to the sleeper's wait, and ignore 0. The first returns whether it knows the task; the
 * second also ignores repeats. */
bool sleeper_add_actor(struct kernel_reader *reader, struct sleeper *sleeper, uint64_t task);
void sleeper_add_resource(struct kernel_reader *reader, struct sleeper *sleeper, int resource);

/* wait_lists.c */
/* The list nodes on the sleeper's stack that are linked now, and that have its task this far from them. */
address_vec sleeper_list_nodes(struct kernel_reader *reader, const struct sleeper *sleeper, int task_offset);
/* The head of the list that a waiter is on. For a ring with no head, the same waiter for all on it. */
uint64_t wait_list_head(struct kernel_reader *reader, uint64_t node, int task_offset);

/* Each of these fills in the sleeper's wait and returns true, if it is of that kind. */
bool read_lock_wait(struct kernel_reader *reader, struct sleeper *sleeper);
bool read_queue_wait(struct kernel_reader *reader, struct sleeper *sleeper);
bool read_process_wait(struct kernel_reader *reader, struct sleeper *sleeper);
/* Both guess which storage it works on: from the objects that its stack refers to, or else from its call. */
void guess_from_objects(struct kernel_reader *reader, struct sleeper *sleeper);
void guess_from_call(struct kernel_reader *reader, struct sleeper *sleeper);
/* For a page fault whose mount is known, and whose page is not. */
void guess_faulting_file(struct kernel_reader *reader, struct sleeper *sleeper);

/* vfs_objects.c. Each takes an address that may be anything, and gives NULL or 0 unless it is that object. */
void vfs_index(struct kernel_reader *reader);
const struct super *vfs_super(struct kernel_reader *reader, uint64_t address);
const struct super *vfs_super_of_inode(struct kernel_reader *reader, uint64_t address);
const struct super *vfs_super_of_dentry(struct kernel_reader *reader, uint64_t address);
uint64_t vfs_inode_of_file(struct kernel_reader *reader, uint64_t address);
uint64_t vfs_inode_of_mapping(struct kernel_reader *reader, uint64_t address);
/* The rest take what is known to be that object. */
bool vfs_is_directory(struct kernel_reader *reader, uint64_t inode);
/* The number of the block device that the inode stands for, or 0. */
uint64_t vfs_block_device(struct kernel_reader *reader, uint64_t inode);
/* Never NULL. */
const char *vfs_inode_path(struct kernel_reader *reader, uint64_t inode, int tid);

/* file_holders.c */
/* The processes with a readable file whose private data is this object. */
int_vec holders_of_object(struct kernel_reader *reader, uint64_t object);
int_vec holders_of_fuse_connection(struct kernel_reader *reader, const struct super *super);
/* The object by which that connection's requests and descriptors refer to it. */
uint64_t fuse_channel_of(struct kernel_reader *reader, const struct super *super);

/* These find or add a resource, with all that is below it, and return its number; 0 if there is none. `tid`
 * is a thread that uses it, in whose mount namespace it is looked for if the host's lacks it. */
int resource_of_filesystem(struct kernel_reader *reader, uint64_t device, int tid);
int resource_of_inode(struct kernel_reader *reader, uint64_t inode, int tid);
int resource_of_device(struct kernel_reader *reader, uint64_t device, int tid);
int resource_of_memory_limit(struct kernel_reader *reader, int tid);
int_vec resources_of_io_limits(struct kernel_reader *reader, uint64_t device);
/* For those functions. The resource's texts are copied. */
int resource_find(const struct kernel_reader *reader, bool is_device, uint64_t device);
int resource_add(struct kernel_reader *reader, struct resource resource);
void resource_add_below(struct kernel_reader *reader, int number, int below);
/* The number of the block device that /sys/class/block has under this name, or 0. */
uint64_t block_device_named(struct kernel_reader *reader, const char *name);
/* Where that filesystem is mounted, or NULL. Sets *ret_tid to `tid` if only that thread sees it there. */
const struct mount_entry *filesystem_mount(struct kernel_reader *reader, uint64_t device, int tid,
                                           int *ret_tid);

/* Each gives a counter of its work, and returns false if there is none. */
bool device_read_counter(struct kernel_reader *reader, struct resource *device, uint64_t *ret);
bool nfs_read_counter(struct kernel_reader *reader, const struct resource *mount, uint64_t *ret);
bool io_limit_read_counter(struct kernel_reader *reader, const struct resource *limit, uint64_t *ret);
/* progress.c: each reads the counters once more. */
void progress_measure(struct kernel_reader *reader, struct resource *resource);
void progress_measure_thread(struct kernel_reader *reader, const struct thread *thread,
                             struct kernel_wait *wait);
