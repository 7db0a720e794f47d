/* A sleep on a wait queue, where the queue or the thread's entry in it belongs to an object that is known. */
#include <linux/fuse.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"

enum {
	FREEZE_LEVELS = 3,
	FUSE_REQUEST_PENDING = 1 << 7, /* FR_PENDING: it is still in the queue */
	/* The members after a request's queue, and the first of an NFS mount, vary with the
	 * kernel's options. */
	WORDS_AFTER_FUSE_QUEUE = 6,
	WORDS_OF_NFS_SERVER = 12
};

struct queued {
	uint64_t entry; /* a wait_queue_entry */
	uint64_t queue; /* a wait_queue_head */
};

/* While a freeze is not complete, its thread waits for the last writers or writes the data out. */
static uint64_t find_freezer(struct kernel_memory *memory, const struct super *super)
{
	uint64_t locks = kernel_member(memory, super->address, AT_SUPER_WRITE_LOCKS), task = 0;

	for (int level = 0; level < FREEZE_LEVELS; level++)
		task = task
		               ?: kernel_get(memory,
		                             locks + level * memory->layout->offsets[AT_PERCPU_RWSEM_SIZE],
		                             AT_PERCPU_WRITER);
	return task
	               ?: kernel_get(memory, kernel_member(memory, super->address, AT_SUPER_UMOUNT_LOCK),
	                             AT_RWSEM_OWNER) &
	                          ~7ULL;
}

static bool read_freeze(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t lock = kernel_container(memory, queued.queue, AT_PERCPU_QUEUE);
	const struct super *super = NULL;
	int mount;

	for (int level = 0; !super && level < FREEZE_LEVELS; level++)
		super = vfs_super(
			reader,
			kernel_container(memory, lock - level * memory->layout->offsets[AT_PERCPU_RWSEM_SIZE],
		                         AT_SUPER_WRITE_LOCKS));
	mount = super ? resource_of_filesystem(reader, super->device, sleeper->thread->tid) : 0;
	if (!mount)
		return false;
	sleeper->wait.kind = KERNEL_WAIT_FREEZE;
	sleeper_add_resource(reader, sleeper, mount);
	if (!resource_at(reader->view, mount)->is_halted)
		sleeper_add_actor(reader, sleeper, find_freezer(memory, super));
	return true;
}

/* All waits for pages share one static table of queues, so it is the entry that names the page. */
static bool read_page(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t page =
		kernel_is_static(memory, queued.queue)
			? kernel_get(memory, kernel_container(memory, queued.entry, AT_PAGE_WAIT_ENTRY),
	                             AT_PAGE_WAIT_PAGE)
			: 0;
	bool may_be_page = page > sleeper->stack_pointer && !kernel_is_static(memory, page);
	uint64_t inode =
		may_be_page ? vfs_inode_of_mapping(reader, kernel_get(memory, page, AT_PAGE_MAPPING)) : 0;

	if (!inode)
		return false;
	sleeper_add_resource(reader, sleeper, resource_of_inode(reader, inode, sleeper->thread->tid));
	if (!vfs_block_device(reader, inode))
		sleeper->wait.object = arena_printf(&reader->view->arena, "a page of %s",
		                                    vfs_inode_path(reader, inode, sleeper->thread->tid));
	return true;
}

static const char *fuse_operation(uint32_t code)
{
#define NAMED(name) [FUSE_##name] = #name
	static const char *const names[] = {
		NAMED(LOOKUP),  NAMED(GETATTR), NAMED(SETATTR),    NAMED(READLINK), NAMED(SYMLINK),
		NAMED(MKNOD),   NAMED(MKDIR),   NAMED(UNLINK),     NAMED(RMDIR),    NAMED(RENAME),
		NAMED(LINK),    NAMED(OPEN),    NAMED(READ),       NAMED(WRITE),    NAMED(STATFS),
		NAMED(RELEASE), NAMED(FSYNC),   NAMED(GETXATTR),   NAMED(FLUSH),    NAMED(OPENDIR),
		NAMED(READDIR), NAMED(SETLKW),  NAMED(ACCESS),     NAMED(CREATE),   NAMED(DESTROY),
		NAMED(IOCTL),   NAMED(POLL),    NAMED(READDIRPLUS)};

	return code < ARRAY_SIZE(names) ? names[code] : NULL;
}

static const struct super *super_of_request(struct kernel_reader *reader, uint64_t queue)
{
	for (int i = 0; i < WORDS_AFTER_FUSE_QUEUE; i++) {
		uint64_t word = kernel_word(&reader->memory, queue + 8 * i);
		const struct super *super = table_get_number(&reader->supers_by_private, word);

		if (super && text_after(super->type, "fuse"))
			return super;
	}
	return NULL;
}

static bool read_fuse_request(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t request = kernel_container(memory, queued.queue, AT_FUSE_REQ_QUEUE);
	const struct super *super =
		sleeper->thread->kernel_area == AREA_FUSE ? super_of_request(reader, queued.queue) : NULL;
	struct fuse_in_header header;

	if (!super)
		return false;
	sleeper_add_resource(reader, sleeper,
	                     resource_of_filesystem(reader, super->device, sleeper->thread->tid));
	if (kernel_read(memory, kernel_member(memory, request, AT_FUSE_REQ_HEADER), &header,
	                sizeof(header)) &&
	    header.len >= sizeof(header) && header.unique) {
		sleeper->wait.request = fuse_operation(header.opcode);
		sleeper->wait.is_taken =
			!(kernel_get(memory, request, AT_FUSE_REQ_FLAGS) & FUSE_REQUEST_PENDING);
	}
	return true;
}

static const struct super *super_of_rpc_client(struct kernel_reader *reader, uint64_t client)
{
	vec_foreach(super, &reader->supers) {
		uint64_t server = text_after((*super)->type, "nfs")
		                          ? kernel_get(&reader->memory, (*super)->address, AT_SUPER_PRIVATE)
		                          : 0;

		for (int i = 0; server && client && i < WORDS_OF_NFS_SERVER; i++)
			if (kernel_word(&reader->memory, server + 8 * i) == client)
				return *super;
	}
	return NULL;
}

/* The thread runs its own call, and so wakes at each retry. Only the call knows when it began. */
static bool read_rpc(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t state =
		sleeper->thread->kernel_area == AREA_NFS && kernel_is_static(memory, queued.queue)
			? kernel_get(memory, kernel_container(memory, queued.entry, AT_BIT_WAIT_ENTRY),
	                             AT_BIT_WAIT_WORD)
			: 0;
	uint64_t call = kernel_is_plain(memory, state) ? kernel_container(memory, state, AT_RPC_STATE) : 0;
	nsec_t began = (nsec_t)kernel_get(memory, call, AT_RPC_START);
	const struct super *super;

	if (!call ||
	    kernel_get32(memory, call, AT_RPC_OWNER) != kernel_get32(memory, sleeper->task, AT_TASK_TGID))
		return false;
	if (began > 0 && began <= reader->snapshot->origin.now)
		sleeper->wait.began = began;
	super = super_of_rpc_client(reader, kernel_get(memory, call, AT_RPC_CLIENT));
	if (super)
		sleeper_add_resource(reader, sleeper,
		                     resource_of_filesystem(reader, super->device, sleeper->thread->tid));
	return super;
}

static bool add_holders(struct kernel_reader *reader, struct sleeper *sleeper, enum kernel_wait_kind kind,
                        uint64_t object)
{
	int_vec holders = holders_of_object(reader, object);

	vec_foreach(pid, &holders)
		vec_push(&reader->view->arena, &sleeper->wait.actors, (struct actor){*pid, 0});
	if (holders.count)
		sleeper->wait.kind = kind;
	return holders.count;
}

static bool read_userfault(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;

	return sleeper->thread->kernel_area == AREA_USERFAULT &&
	       add_holders(reader, sleeper, KERNEL_WAIT_USERFAULT,
	                   kernel_get(memory, kernel_container(memory, queued.entry, AT_FAULT_WAIT_ENTRY),
	                              AT_FAULT_WAIT_OWNER));
}

/* It waits for room in the pipe, or after the dump for the reader to close it. */
static bool read_core_pipe(struct kernel_reader *reader, struct sleeper *sleeper, struct queued queued)
{
	struct kernel_memory *memory = &reader->memory;

	return sleeper->thread->kernel_area == AREA_CORE_DUMP &&
	       (add_holders(reader, sleeper, KERNEL_WAIT_CORE_PIPE,
	                    kernel_container(memory, queued.queue, AT_PIPE_WRITE_QUEUE)) ||
	        add_holders(reader, sleeper, KERNEL_WAIT_CORE_PIPE,
	                    kernel_container(memory, queued.queue, AT_PIPE_READ_QUEUE)));
}

bool read_queue_wait(struct kernel_reader *reader, struct sleeper *sleeper)
{
	struct kernel_memory *memory = &reader->memory;
	int task_offset = memory->layout->offsets[AT_ENTRY_TASK] - memory->layout->offsets[AT_ENTRY_LIST];
	address_vec nodes = sleeper_list_nodes(reader, sleeper, task_offset);

	vec_foreach(node, &nodes) {
		uint64_t head = wait_list_head(reader, *node, task_offset);
		struct queued queued = {kernel_container(memory, *node, AT_ENTRY_LIST),
		                        kernel_container(memory, head, AT_QUEUE_LIST)};

		vfs_index(reader);
		if (head != *node &&
		    (read_freeze(reader, sleeper, queued) || read_fuse_request(reader, sleeper, queued) ||
		     read_rpc(reader, sleeper, queued) || read_userfault(reader, sleeper, queued) ||
		     read_core_pipe(reader, sleeper, queued) || read_page(reader, sleeper, queued)))
			return true;
	}
	return false;
}
