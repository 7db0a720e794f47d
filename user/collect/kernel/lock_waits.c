/* A wait for a kernel mutex or rwsem: which lock it is, and who owns it. */
#include "collect/kernel/kernel_reader.h"

enum {
	OWNER_FLAGS = 7,
	MUTEX_HAS_WAITERS = 1,
	RWSEM_OWNED_BY_READERS = 1,
	/* In an rwsem's count. */
	RWSEM_WRITER = 1,
	RWSEM_HAS_WAITERS = 2,
	RWSEM_UNUSED_BITS = 0xf8,
	RWSEM_READERS_SHIFT = 8
};

struct kernel_lock {
	uint64_t address;
	bool is_rwsem;
	bool has_readers; /* `owner` is then only the last of them to come, who may have left */
	uint64_t owner;
};

static bool read_rwsem(struct kernel_memory *memory, uint64_t address, struct kernel_lock *ret)
{
	uint64_t count = kernel_get(memory, address, AT_RWSEM_COUNT),
		 owner = kernel_get(memory, address, AT_RWSEM_OWNER), readers = count >> RWSEM_READERS_SHIFT;

	*ret = (struct kernel_lock){address, true, readers != 0, owner & ~OWNER_FLAGS};
	return count & RWSEM_HAS_WAITERS && !(count & RWSEM_UNUSED_BITS) && readers <= MOST_THREADS &&
	       (count & RWSEM_WRITER) == !readers && (readers || !(owner & RWSEM_OWNED_BY_READERS));
}

static bool read_mutex(struct kernel_memory *memory, uint64_t address, struct kernel_lock *ret)
{
	uint64_t owner = kernel_get(memory, address, AT_MUTEX_OWNER);

	*ret = (struct kernel_lock){address, .owner = owner & ~OWNER_FLAGS};
	return owner & MUTEX_HAS_WAITERS && kernel_is_plain(memory, ret->owner);
}

/* Since Linux 7.1 the waiters form a ring with no head, and the lock points to the first. The waiter still
 * needs the lock's address, so that is somewhere on its stack. */
static bool find_by_first_waiter(struct kernel_reader *reader, const struct sleeper *sleeper, uint64_t ring,
                                 struct kernel_lock *ret)
{
	struct kernel_memory *memory = &reader->memory;

	vec_foreach(word, &sleeper->words) {
		uint64_t of_rwsem, of_mutex;

		if (!kernel_is_plain(memory, *word))
			continue;
		of_rwsem = kernel_get(memory, *word, AT_RWSEM_FIRST);
		of_mutex = kernel_get(memory, *word, AT_MUTEX_FIRST);
		if (((uint64_t)table_get_number(&reader->list_heads, of_rwsem) == ring &&
		     read_rwsem(memory, *word, ret)) ||
		    ((uint64_t)table_get_number(&reader->list_heads, of_mutex) == ring &&
		     !read_rwsem(memory,
		                 kernel_container(memory, kernel_member(memory, *word, AT_MUTEX_FIRST),
		                                  AT_RWSEM_FIRST),
		                 ret) &&
		     read_mutex(memory, *word, ret)))
			return true;
	}
	return false;
}

/* An rwsem that readers hold looks like a mutex but for its count, so that is tried first. */
static bool find_lock(struct kernel_reader *reader, const struct sleeper *sleeper, struct kernel_lock *ret)
{
	struct kernel_memory *memory = &reader->memory;
	int task_offset = memory->layout->offsets[AT_LOCK_WAITER_TASK];
	address_vec nodes = sleeper_list_nodes(reader, sleeper, task_offset);

	vec_foreach(node, &nodes) {
		uint64_t head = wait_list_head(reader, *node, task_offset);

		if (kernel_has(memory, AT_MUTEX_FIRST)
		            ? find_by_first_waiter(reader, sleeper, head, ret)
		            : head != *node &&
		                      (read_rwsem(memory, kernel_container(memory, head, AT_RWSEM_LIST),
		                                  ret) ||
		                       read_mutex(memory, kernel_container(memory, head, AT_MUTEX_LIST),
		                                  ret)))
			return true;
	}
	return false;
}

/* A thread of the process whose memory-map lock this is, or NULL. */
static const struct task_record *user_of_map(struct kernel_reader *reader, const struct sleeper *sleeper,
                                             uint64_t lock)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t map = kernel_container(memory, lock, AT_MM_LOCK), task = sleeper->task;

	if (kernel_get(memory, task, AT_TASK_MM) != map && kernel_has(memory, AT_MM_OWNER))
		task = kernel_get(memory, map, AT_MM_OWNER);
	return kernel_is_plain(memory, task) && kernel_get(memory, task, AT_TASK_MM) == map
	               ? kernel_reader_task(reader, task)
	               : NULL;
}

/* The readers of a memory map are mostly its own threads, in page faults. */
static void add_likely_readers(struct kernel_reader *reader, struct sleeper *sleeper, int pid)
{
	enum {
		MOST_READERS = 16
	};
	const struct process *process = snapshot_find_process(reader->snapshot, pid);

	for (size_t i = 0; process && i < process->threads.count; i++) {
		const struct thread *thread = &process->threads.items[i];

		if (thread->state == THREAD_ASLEEP && thread->wait.call_number < 0 &&
		    sleeper->wait.actors.count < MOST_READERS)
			sleeper_add_actor(reader, sleeper, thread->record->task);
	}
}

static const char *name_on_inode(struct kernel_reader *reader, struct sleeper *sleeper, const char *what,
                                 uint64_t inode)
{
	int tid = sleeper->thread->tid;

	sleeper_add_resource(reader, sleeper, resource_of_inode(reader, inode, tid));
	return arena_printf(&reader->view->arena, "the %s of %s%s", what,
	                    vfs_is_directory(reader, inode) ? "directory " : "",
	                    vfs_inode_path(reader, inode, tid));
}

/* NULL if it lies in no object that is known. */
static const char *name_lock(struct kernel_reader *reader, struct sleeper *sleeper,
                             const struct kernel_lock *lock)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t at = lock->address,
		 inode = lock->is_rwsem
	                         ? kernel_container(memory, at, AT_INODE_LOCK)
	                         : vfs_inode_of_file(reader, kernel_container(memory, at, AT_FILE_POS_LOCK));
	const struct task_record *user = lock->is_rwsem ? user_of_map(reader, sleeper, at) : NULL;
	const struct super *super = vfs_super(
		reader,
		kernel_container(memory, at, lock->is_rwsem ? AT_SUPER_UMOUNT_LOCK : AT_SUPER_RENAME_LOCK));
	int mount = super ? resource_of_filesystem(reader, super->device, sleeper->thread->tid) : 0;

	if (user && lock->has_readers)
		add_likely_readers(reader, sleeper, user->pid);
	if (user)
		return arena_printf(&reader->view->arena, "the memory-map lock of pid %d", user->pid);
	if (vfs_super_of_inode(reader, inode))
		return name_on_inode(reader, sleeper, lock->is_rwsem ? "kernel lock" : "file position lock",
		                     inode);
	sleeper_add_resource(reader, sleeper, mount);
	return mount ? arena_printf(&reader->view->arena, "the %s lock of %s",
	                            lock->is_rwsem ? "mount" : "rename",
	                            resource_at(reader->view, mount)->name)
	             : NULL;
}

bool read_lock_wait(struct kernel_reader *reader, struct sleeper *sleeper)
{
	struct kernel_wait *wait = &sleeper->wait;
	const struct kernel_wait *known;
	struct kernel_lock lock;

	if (!find_lock(reader, sleeper, &lock))
		return false;
	known = table_get_number(&reader->locks, lock.address);
	if (known) {
		const char *cgroup = wait->cgroup;

		*wait = *known;
		wait->cgroup = cgroup;
		return true;
	}
	wait->kind = KERNEL_WAIT_LOCK;
	wait->lock = (int)reader->view->waits.count + 1;
	wait->actors_are_guessed = wait->resources_are_guessed = lock.has_readers;
	if (!sleeper_add_actor(reader, sleeper, lock.owner) && !lock.has_readers)
		wait->missing = "The lock's owner is outside this PID namespace, or has only just started.";
	wait->object = name_lock(reader, sleeper, &lock)
	                       ?: arena_printf(&reader->view->arena, "kernel %s %zu",
	                                       lock.is_rwsem ? "rwsem" : "mutex", reader->locks.count + 1);
	table_set_number(&reader->arena, &reader->locks, lock.address,
	                 arena_copy(&reader->arena, wait, sizeof(*wait)));
	return true;
}
