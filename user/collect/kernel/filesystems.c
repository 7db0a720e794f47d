/* Filesystems as resources: where each is mounted, and what it rests on. None of it touches
 * the filesystem. */
#include <sys/sysmacros.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"

enum {
	FREEZE_COMPLETE = 4, /* SB_FREEZE_COMPLETE */
	MOST_RESOURCES = 10000
};

static bool is_filesystem(const struct resource *resource)
{
	return resource->kind == RESOURCE_FILESYSTEM || resource->kind == RESOURCE_FUSE ||
	       resource->kind == RESOURCE_NFS;
}

int resource_find(const struct kernel_reader *reader, bool is_device, uint64_t device)
{
	vec_foreach(resource, &reader->view->resources)
		if (resource->device == device &&
		    (is_device ? resource->kind == RESOURCE_DEVICE : is_filesystem(resource)))
			return (int)(resource - reader->view->resources.items) + 1;
	return 0;
}

int resource_add(struct kernel_reader *reader, struct resource resource)
{
	struct arena *arena = &reader->view->arena;

	if (reader->view->resources.count == MOST_RESOURCES)
		return 0;
	resource.name = arena_strdup(arena, resource.name);
	resource.type = arena_strdup(arena, resource.type);
	resource.source = arena_strdup(arena, resource.source);
	resource.address = arena_strdup(arena, resource.address);
	progress_measure(reader, vec_push(arena, &reader->view->resources, resource));
	return (int)reader->view->resources.count;
}

void resource_add_below(struct kernel_reader *reader, int number, int below)
{
	struct resource *resource = resource_at(reader->view, number);

	if (resource && below && below != number && !ints_contain(&resource->below, below))
		vec_push(&reader->view->arena, &resource->below, below);
}

/* A person's shell is in PID 1's mount namespace. Ours is not, in the service or in a container. */
const struct mount_entry *filesystem_mount(struct kernel_reader *reader, uint64_t device, int tid,
                                           int *ret_tid)
{
	const mount_table *host = kernel_reader_mounts(reader, 1);
	const struct mount_entry *mount =
		mount_of_device(host->count ? host : kernel_reader_mounts(reader, getpid()), device);

	*ret_tid = mount ? 0 : tid;
	return mount ?: mount_of_device(kernel_reader_mounts(reader, tid), device);
}

static const struct super *super_of_device(struct kernel_reader *reader, uint64_t device)
{
	vfs_index(reader);
	vec_foreach(super, &reader->supers)
		if ((*super)->device == device)
			return *super;
	return NULL;
}

static const char *server_address(struct arena *arena, const struct mount_entry *mount)
{
	const char *address = mount_option(arena, mount, "addr"), *port = mount_option(arena, mount, "port");

	return address ? arena_printf(arena, strchr(address, ':') ? "[%s]:%s" : "%s:%s", address,
	                              port && !text_is(port, "0") ? port : "2049")
	               : NULL;
}

static enum resource_kind kind_of_type(const char *type)
{
	if (text_in(type, "fuse", "fuseblk") || text_after(type, "fuse.") || text_after(type, "fuseblk."))
		return RESOURCE_FUSE;
	return text_in(type, "nfs", "nfs4") ? RESOURCE_NFS : RESOURCE_FILESYSTEM;
}

/* btrfs has a number of its own, and names the first of its devices. */
static uint64_t device_below(struct kernel_reader *reader, const struct resource *filesystem,
                             const struct super *super)
{
	if (major(filesystem->device))
		return filesystem->device;
	if (!text_is(filesystem->type, "btrfs"))
		return 0;
	return block_device_named(
		reader, super ? kernel_text(&reader->memory,
	                                    kernel_member(&reader->memory, super->address, AT_SUPER_ID))
			      : path_name(filesystem->source));
}

int resource_of_filesystem(struct kernel_reader *reader, uint64_t device, int tid)
{
	int number = resource_find(reader, false, device);
	struct resource resource = {.device = device};
	const struct mount_entry *mount;
	const struct super *super;

	if (number)
		return number;
	super = super_of_device(reader, device);
	mount = filesystem_mount(reader, device, tid, &resource.mounted_in);
	if (!mount && !super)
		return 0;
	resource.type = mount ? mount->type : super->type;
	resource.kind = kind_of_type(resource.type);
	resource.is_unmounted = !mount;
	resource.name = mount ? mount->point
	                      : arena_printf(&reader->arena, "the unmounted %s filesystem %u:%u",
	                                     resource.type, major(device), minor(device));
	resource.source = mount ? mount->source : NULL;
	resource.address =
		mount && resource.kind == RESOURCE_NFS ? server_address(&reader->arena, mount) : NULL;
	resource.is_halted = super && (uint16_t)kernel_get32(&reader->memory, super->address,
	                                                     AT_SUPER_FROZEN) == FREEZE_COMPLETE;
	if (super && resource.kind == RESOURCE_FUSE)
		resource.servers = holders_of_fuse_connection(reader, super);
	number = resource_add(reader, resource);
	if (resource.kind == RESOURCE_FILESYSTEM)
		resource_add_below(reader, number,
		                   resource_of_device(reader, device_below(reader, &resource, super), tid));
	return number;
}

int resource_of_inode(struct kernel_reader *reader, uint64_t inode, int tid)
{
	const struct super *super = vfs_super_of_inode(reader, inode);

	if (super && vfs_block_device(reader, inode))
		return resource_of_device(reader, vfs_block_device(reader, inode), tid);
	return super ? resource_of_filesystem(reader, super->device, tid) : 0;
}

/* "tcp PORT BINDS CONNECTS CONNECT_TIME IDLE_TIME SENDS REPLIES ...", or "udp PORT BINDS SENDS
 * REPLIES ..." */
static uint64_t count_replies(const char *transport)
{
	char *next = strchr(transport, ' ');
	uint64_t replies = 0;

	for (int i = text_after(transport, "udp") ? 4 : 7; next && i; i--)
		replies = strtoull(next, &next, 10);
	return replies;
}

bool nfs_read_counter(struct kernel_reader *reader, const struct resource *mount, uint64_t *ret)
{
	char *text =
		mount->is_unmounted ? NULL : kernel_reader_proc(reader, mount->mounted_in ?: 1, "mountstats");
	const char *heading = arena_printf(&reader->arena, " mounted on %s with fstype nfs", mount->name);
	bool is_ours = false, is_found = false;

	*ret = 0;
	while (text) {
		char *line = strsep(&text, "\n");

		if (text_after(line, "device "))
			is_found |= is_ours = strstr(mount_unescape(line), heading);
		else if (is_ours && text_after(line, "\txprt:\t"))
			*ret += count_replies(text_after(line, "\txprt:\t"));
	}
	return is_found;
}
