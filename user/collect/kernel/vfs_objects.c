/* Recognises the kernel's filesystems, inodes, files and block devices, and names them from its
 * own memory. */
#include <sys/stat.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"

enum {
	LONGEST_LIST = 100000 /* of filesystems, or of block devices */
};

/* Each block device has an inode in the kernel's own filesystem "bdev". */
static void index_block_devices(struct kernel_reader *reader, const struct super *super)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t head = kernel_member(memory, super->address, AT_SUPER_INODES),
		 node = kernel_word(memory, head);

	for (int i = 0; i < LONGEST_LIST && node && node != head; i++, node = kernel_word(memory, node)) {
		uint64_t inode = kernel_container(memory, node, AT_INODE_LIST),
			 number = vfs_block_device(reader, inode);
		uint64_t device = number ? kernel_container(memory, inode, AT_BDEV_INODE) : 0;
		uint64_t disk = kernel_get(memory, device, AT_BDEV_DISK);

		if (!disk)
			continue;
		table_set_number(&reader->arena, &reader->devices, device, (void *)number);
		table_set_number(&reader->arena, &reader->devices, disk, (void *)number);
		table_set_number(&reader->arena, &reader->devices,
		                 kernel_get(memory, disk, AT_DISK_QUEUE) ?: disk, (void *)number);
		table_set_number(&reader->arena, &reader->disks, number, (void *)disk);
	}
}

static void index_super(struct kernel_reader *reader, uint64_t address)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t private = kernel_get(memory, address, AT_SUPER_PRIVATE);
	struct super *super =
		*vec_push(&reader->arena, &reader->supers, arena_new(&reader->arena, struct super));

	*super = (struct super){
		address, device_from_kernel(kernel_get32(memory, address, AT_SUPER_DEVICE)),
		kernel_text(memory,
	                    kernel_get(memory, kernel_get(memory, address, AT_SUPER_TYPE), AT_FS_TYPE_NAME))};
	table_set_number(&reader->arena, &reader->supers_by_address, address, super);
	if (private)
		table_set_number(&reader->arena, &reader->supers_by_private, private, super);
	if (private && text_in(super->type, "fuse", "fuseblk"))
		table_set_number(&reader->arena, &reader->supers_by_private,
		                 fuse_channel_of(reader, super) ?: private, super);
	if (text_is(super->type, "bdev"))
		index_block_devices(reader, super);
}

/* All filesystems are on one list, which our own root leads to. Its head is static, and they are not. */
void vfs_index(struct kernel_reader *reader)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t root, first, node;

	if (reader->supers.count || !memory->probe)
		return;
	root = kernel_get(memory, kernel_get(memory, memory->own_task, AT_TASK_FS), AT_FS_ROOT);
	node = first = kernel_member(memory, kernel_get(memory, root, AT_DENTRY_SUPER), AT_SUPER_LIST);
	for (int i = 0; i < LONGEST_LIST && (node != first || !i); i++) {
		if (!kernel_is_static(memory, node)) {
			if (!kernel_is_plain(memory, node))
				break;
			index_super(reader, kernel_container(memory, node, AT_SUPER_LIST));
		}
		node = kernel_word(memory, node);
	}
}

const struct super *vfs_super(struct kernel_reader *reader, uint64_t address)
{
	vfs_index(reader);
	return table_get_number(&reader->supers_by_address, address);
}

/* A word that has not been checked yet. */
static uint64_t get(struct kernel_reader *reader, uint64_t object, enum kernel_field field)
{
	return kernel_is_plain(&reader->memory, object) ? kernel_get(&reader->memory, object, field) : 0;
}

/* The inode of a device node shares its mapping with the device's own inode. */
const struct super *vfs_super_of_inode(struct kernel_reader *reader, uint64_t address)
{
	const struct super *super = vfs_super(reader, get(reader, address, AT_INODE_SUPER));
	uint64_t mapping = super ? get(reader, address, AT_INODE_MAPPING) : 0;

	return mapping && get(reader, get(reader, mapping, AT_MAPPING_HOST), AT_INODE_MAPPING) == mapping
	               ? super
	               : NULL;
}

const struct super *vfs_super_of_dentry(struct kernel_reader *reader, uint64_t address)
{
	const struct super *super = vfs_super(reader, get(reader, address, AT_DENTRY_SUPER));

	return super && get(reader, get(reader, address, AT_DENTRY_PARENT), AT_DENTRY_SUPER) == super->address
	               ? super
	               : NULL;
}

uint64_t vfs_inode_of_file(struct kernel_reader *reader, uint64_t address)
{
	uint64_t inode = get(reader, address, AT_FILE_INODE);

	return vfs_super_of_inode(reader, inode) &&
	                       vfs_super_of_dentry(reader, get(reader, address, AT_FILE_DENTRY))
	               ? inode
	               : 0;
}

uint64_t vfs_inode_of_mapping(struct kernel_reader *reader, uint64_t address)
{
	uint64_t inode = get(reader, address, AT_MAPPING_HOST);

	return inode && get(reader, inode, AT_INODE_MAPPING) == address && vfs_super_of_inode(reader, inode)
	               ? inode
	               : 0;
}

bool vfs_is_directory(struct kernel_reader *reader, uint64_t inode)
{
	return S_ISDIR(kernel_get32(&reader->memory, inode, AT_INODE_MODE));
}

uint64_t vfs_block_device(struct kernel_reader *reader, uint64_t inode)
{
	return S_ISBLK(kernel_get32(&reader->memory, inode, AT_INODE_MODE))
	               ? device_from_kernel(kernel_get32(&reader->memory, inode, AT_INODE_DEVICE))
	               : 0;
}

const char *vfs_inode_path(struct kernel_reader *reader, uint64_t inode, int tid)
{
	struct kernel_memory *memory = &reader->memory;
	const struct super *super = vfs_super_of_inode(reader, inode);
	uint64_t dentry =
		kernel_container(memory, kernel_get(memory, inode, AT_INODE_ALIASES), AT_DENTRY_ALIAS);
	const char *path = kernel_path(memory, dentry, AT_DENTRY_PARENT, AT_DENTRY_NAME), *rest;
	const struct mount_entry *mount = super ? filesystem_mount(reader, super->device, tid, &tid) : NULL;

	if (!path)
		return "a file with no name";
	rest = !mount ? NULL : mount->root[0] && !mount->root[1] ? path : text_after(path, mount->root);
	if (!rest || (*rest && *rest != '/'))
		return arena_printf(&reader->arena, "%s of a filesystem of type %s", path,
		                    super ? super->type : "?");
	if (!*rest || !rest[1])
		return mount->point;
	return arena_printf(&reader->arena, "%s%s", mount->point[1] ? mount->point : "", rest);
}
