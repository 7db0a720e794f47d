/* Guesses which mount or device a thread works on, where its wait does not say. */
#include <fcntl.h>
#include <limits.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"

enum {
	MOST_GUESSES = 3,
	LARGEST_DESCRIPTOR = 1 << 20 /* a first argument above this is a pointer */
};

struct vote {
	uint64_t device;
	bool is_block_device;
	int count;
	int order; /* 0 is the innermost */
};

static struct vote vote_of_inode(struct kernel_reader *reader, uint64_t inode)
{
	uint64_t device = vfs_block_device(reader, inode);

	return (struct vote){device ?: vfs_super_of_inode(reader, inode)->device, .is_block_device = device};
}

static uint64_t device_at(struct kernel_reader *reader, uint64_t address)
{
	return (uint64_t)table_get_number(&reader->devices, address);
}

static const struct super *super_of_object(struct kernel_reader *reader, uint64_t word)
{
	struct kernel_memory *memory = &reader->memory;
	const struct super *super = vfs_super(reader, word)
	                                    ?: table_get_number(&reader->supers_by_private, word)
	                                    ?: vfs_super_of_dentry(reader, word);

	if (super)
		return super;
	super = vfs_super(reader, kernel_get(memory, word, AT_MOUNT_SUPER));
	return super && vfs_super_of_dentry(reader, kernel_get(memory, word, AT_MOUNT_ROOT)) == super ? super
	                                                                                              : NULL;
}

/* Its `device` is 0 if the word points to nothing that is known. */
static struct vote vote_of_word(struct kernel_reader *reader, uint64_t word)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t inode = vfs_super_of_inode(reader, word)
	                         ? word
	                         : vfs_inode_of_file(reader, word) ?: vfs_inode_of_mapping(reader, word);
	const struct super *super = inode ? NULL : super_of_object(reader, word);

	if (inode)
		return vote_of_inode(reader, inode);
	if (super)
		return (struct vote){.device = super->device};
	return (struct vote){device_at(reader, word)
	                             ?: device_at(reader, kernel_get(memory, word, AT_BUFFER_BDEV))
	                             ?: device_at(reader, kernel_get(memory, word, AT_BIO_DEVICE)),
	                     .is_block_device = true};
}

static int compare_votes(const void *left, const void *right)
{
	const struct vote *a = left, *b = right;

	return b->count - a->count ?: a->order - b->order;
}

static bool fits_area(const struct resource *resource, enum kernel_area area)
{
	if (area == AREA_FUSE || area == AREA_NFS)
		return resource->kind == (area == AREA_FUSE ? RESOURCE_FUSE : RESOURCE_NFS);
	/* These never wait for anything outside the kernel, and an overlay's layers are on the stack too. */
	return !text_in(resource->type, "proc", "sysfs", "tmpfs", "devtmpfs", "cgroup2", "overlay", "bdev",
	                "pipefs", "sockfs", "anon_inodefs", "devpts");
}

/* Whether the first argument of its call, taken as a descriptor, is open on that device or filesystem. */
static bool is_named_by_call(struct kernel_reader *reader, const struct sleeper *sleeper,
                             const struct vote *vote)
{
	struct kernel_memory *memory = &reader->memory;
	const struct task_record *record = sleeper->thread->record;
	struct syscall call = arch_syscall_of(reader->collector->backend->arch, record);
	uint64_t table = kernel_get(memory, record->files, AT_FILES_TABLE), inode = 0;
	struct vote own;

	if (call.number >= 0 && call.arguments[0] < kernel_get32(memory, table, AT_FD_TABLE_SIZE))
		inode = vfs_inode_of_file(reader,
		                          kernel_word(memory, kernel_get(memory, table, AT_FD_TABLE_FILES) +
		                                                      8 * call.arguments[0]));
	own = inode ? vote_of_inode(reader, inode) : (struct vote){};
	return own.device == vote->device;
}

/* A stack also has leftovers of earlier calls. What the thread works on now is passed from function to
 * function, and so is there most often. */
void guess_from_objects(struct kernel_reader *reader, struct sleeper *sleeper)
{
	VEC(struct vote) votes = {};
	int tid = sleeper->thread->tid, most = 0;

	vfs_index(reader);
	vec_foreach(word, &sleeper->words) {
		struct vote vote = kernel_is_plain(&reader->memory, *word) &&
		                                   !kernel_is_static(&reader->memory, *word)
		                           ? vote_of_word(reader, *word)
		                           : (struct vote){},
			    *known = NULL;

		vec_foreach(other, &votes)
			if (other->device == vote.device && other->is_block_device == vote.is_block_device)
				known = other;
		vote.order = (int)votes.count;
		if (vote.device)
			(known ?: vec_push(&reader->arena, &votes, vote))->count++;
	}
	vec_sort(&votes, compare_votes);
	sleeper->wait.resources_are_guessed = true;
	vec_foreach(vote, &votes) {
		int number = 0;

		if (sleeper->wait.resources.count < MOST_GUESSES && 3 * vote->count >= most)
			number = vote->is_block_device ? resource_of_device(reader, vote->device, tid)
			                               : resource_of_filesystem(reader, vote->device, tid);
		if (number && fits_area(resource_at(reader->view, number), sleeper->thread->kernel_area)) {
			sleeper_add_resource(reader, sleeper, number);
			if (!most && is_named_by_call(reader, sleeper, vote)) {
				sleeper->wait.resources_are_guessed = false;
				return;
			}
			most = most ?: vote->count;
		}
	}
}

void guess_faulting_file(struct kernel_reader *reader, struct sleeper *sleeper)
{
	struct kernel_wait *wait = &sleeper->wait;

	if (wait->kind != KERNEL_WAIT_OTHER || !wait->resources.count ||
	    !kernel_stack_has(&sleeper->thread->kernel_stack, "filemap_fault"))
		return;
	for (size_t i = 0; !wait->object && i < sleeper->words.count; i++) {
		uint64_t inode = vfs_inode_of_file(reader, sleeper->words.items[i]);

		if (inode &&
		    vote_of_inode(reader, inode).device == kernel_wait_resource(reader->view, wait)->device)
			wait->object = arena_printf(&reader->view->arena, "a page of %s",
			                            vfs_inode_path(reader, inode, sleeper->thread->tid));
	}
}

static const char *read_path(struct kernel_reader *reader, struct target *target, uint64_t address)
{
	char path[PATH_MAX] = "";
	const char *folder;

	/* The next page may not be mapped. */
	for (size_t done = 0, part; done < sizeof(path) - 1 && strlen(path) == done; done += part) {
		part = MIN(sizeof(path) - 1 - done, CACHE_PAGE - (address + done) % CACHE_PAGE);
		if (target_read(target, address + done, path + done, part) < 0)
			return NULL;
	}
	if (*path == '/')
		return arena_strdup(&reader->arena, path);
	return target_read_link(target, "cwd", &reader->arena, &folder) < 0
	               ? NULL
	               : arena_printf(&reader->arena, "%s/%s", folder[1] ? folder : "", path);
}

/* The first argument of a call on a file is a descriptor, a path, or AT_FDCWD with a path after it. */
static const char *path_of_call(struct kernel_reader *reader, const struct sleeper *sleeper)
{
	cleanup(target_close) struct target target = {reader->collector->backend, sleeper->pid,
	                                              .tid = sleeper->thread->tid};
	struct syscall call = arch_syscall_of(target.backend->arch, sleeper->thread->record);
	int fd = (int)call.arguments[0];
	const char *path;

	if (call.number < 0 || call.id == SYSCALL_sync)
		return NULL;
	if (fd == AT_FDCWD || call.arguments[0] > LARGEST_DESCRIPTOR)
		return read_path(reader, &target, call.arguments[fd == AT_FDCWD]);
	return target_read_link(&target, arena_printf(&reader->arena, "fd/%d", fd), &reader->arena, &path) < 0
	               ? NULL
	               : path;
}

void guess_from_call(struct kernel_reader *reader, struct sleeper *sleeper)
{
	const char *path = path_of_call(reader, sleeper);
	enum kernel_area area = sleeper->thread->kernel_area;
	int tid = sleeper->thread->tid;
	const struct mount_entry *mount =
		path ? mount_of_path(kernel_reader_mounts(reader, tid), path) : NULL;
	uint64_t device = text_after(path, "/dev/") ? block_device_named(reader, path_name(path)) : 0;
	int number = device  ? resource_of_device(reader, device, tid)
	             : mount ? resource_of_filesystem(reader, mount->device, tid)
	                     : 0;
	struct resource *resource = resource_at(reader->view, number);

	if (!resource || !fits_area(resource, area))
		return;
	sleeper->wait.resources_are_guessed = true;
	sleeper_add_resource(reader, sleeper, number);
	if (area == AREA_FREEZE && resource->kind == RESOURCE_FILESYSTEM) {
		sleeper->wait.kind = KERNEL_WAIT_FREEZE;
		resource->is_halted = true;
	}
}
