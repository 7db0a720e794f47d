/* Block devices as resources, from sysfs: their state, their requests, and what they rest on. None of it
 * opens the device. */
#include <glob.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"
#include "target/live/live.h"

enum {
	WORDS_OF_LOOP_DEVICE = 48 /* its file's place among them varies, and it has no other */
};

static const char *folder_of(struct kernel_reader *reader, uint64_t device)
{
	return arena_printf(&reader->arena, "/sys/dev/block/%u:%u", major(device), minor(device));
}

/* Takes "8:16", or NULL. */
static uint64_t parse_number(const char *text)
{
	const char *colon = text ? strchr(text, ':') : NULL;

	return colon ? makedev(strtoul(text, NULL, 10), strtoul(colon + 1, NULL, 10)) : 0;
}

static string_vec list_paths(struct kernel_reader *reader, const char *pattern)
{
	cleanup(globfree) glob_t found = {};
	string_vec paths = {};

	if (glob(pattern, 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			vec_push(&reader->arena, &paths, arena_strdup(&reader->arena, found.gl_pathv[i]));
	return paths;
}

uint64_t block_device_named(struct kernel_reader *reader, const char *name)
{
	uint64_t device =
		name ? parse_number(kernel_reader_file(reader, "/sys/class/block/%s/dev", name)) : 0;
	string_vec mapped = device || !name ? (string_vec){} : list_paths(reader, "/sys/class/block/dm-*");

	vec_foreach(folder, &mapped)
		if (text_is(kernel_reader_file(reader, "%s/dm/name", *folder), name))
			return parse_number(kernel_reader_file(reader, "%s/dev", *folder));
	return device;
}

/* The path in sysfs can be that of a deleted file, or one in another mount namespace. */
static int resource_of_backing_file(struct kernel_reader *reader, const struct resource *loop, int tid)
{
	uint64_t disk = (uint64_t)table_get_number(&reader->disks, loop->device);
	uint64_t device = disk ? kernel_get(&reader->memory, disk, AT_DISK_PRIVATE) : 0;
	const struct mount_entry *mount;

	for (int i = 0; device && i < WORDS_OF_LOOP_DEVICE; i++) {
		uint64_t inode = vfs_inode_of_file(reader, kernel_word(&reader->memory, device + 8 * i));

		if (inode)
			return resource_of_inode(reader, inode, tid);
	}
	mount = mount_of_path(kernel_reader_mounts(reader, 1), loop->source);
	return mount ? resource_of_filesystem(reader, mount->device, tid) : 0;
}

/* sysfs does not count a flush as in flight. Only the first hardware queue is looked at: a loop device, whose
 * flush can take minutes, has no other. With just one, the map of queues holds a plain pointer. */
static bool is_flushing(struct kernel_reader *reader, uint64_t device)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t queue =
		kernel_get(memory, (uint64_t)table_get_number(&reader->disks, device), AT_DISK_QUEUE);
	uint64_t context = queue && kernel_has(memory, AT_QUEUE_CONTEXT_MAP)
	                           ? kernel_get(memory, queue, AT_QUEUE_CONTEXT_MAP)
	                           : kernel_word(memory, kernel_get(memory, queue, AT_QUEUE_CONTEXTS));
	uint64_t lists = kernel_is_plain(memory, context)
	                         ? kernel_member(memory, kernel_get(memory, context, AT_CONTEXT_FLUSHES),
	                                         AT_FLUSH_LISTS)
	                         : 0;

	return kernel_first_in_list(memory, lists) ||
	       (lists && kernel_first_in_list(memory, lists + LIST_HEAD_SIZE));
}

static void read_type(struct kernel_reader *reader, const char *folder, struct resource *device)
{
	const char *mapped_name = kernel_reader_file(reader, "%s/dm/name", folder), *client;

	if (mapped_name) {
		device->name = mapped_name;
		device->type = text_after(kernel_reader_file(reader, "%s/dm/uuid", folder), "mpath-")
		                       ? "multipath"
		                       : "dm";
		device->is_halted = text_is(kernel_reader_file(reader, "%s/dm/suspended", folder), "1");
	} else if (text_after(device->name, "loop")) {
		device->type = "loop";
		device->source = kernel_reader_file(reader, "%s/loop/backing_file", folder);
	} else if (text_after(device->name, "nbd")) {
		device->type = "nbd";
		client = kernel_reader_file(reader, "%s/pid", folder);
		if (client)
			vec_push(&reader->view->arena, &device->servers, (int)strtol(client, NULL, 10));
	}
}

int resource_of_device(struct kernel_reader *reader, uint64_t device, int tid)
{
	int number = resource_find(reader, true, device);
	struct resource resource = {RESOURCE_DEVICE, .device = device};
	const char *folder, *link;
	string_vec slaves;
	int_vec limits;

	if (number || !device)
		return number;
	folder = folder_of(reader, device);
	if (live_peek_link(&reader->arena, folder, &link) < 0)
		return 0;
	/* A partition's requests are those of its disk. */
	if (kernel_reader_file(reader, "%s/partition", folder))
		return resource_of_device(reader,
		                          parse_number(kernel_reader_file(reader, "%s/../dev", folder)), tid);
	vfs_index(reader);
	resource.name = path_name(link);
	resource.writes = is_flushing(reader, device);
	read_type(reader, folder, &resource);
	number = resource_add(reader, resource);
	if (!number)
		return 0;
	limits = resources_of_io_limits(reader, device);
	vec_foreach(limit, &limits)
		resource_add_below(reader, number, *limit);
	slaves = list_paths(reader, arena_printf(&reader->arena, "%s/slaves/*/dev", folder));
	vec_foreach(slave, &slaves)
		resource_add_below(reader, number,
		                   resource_of_device(reader,
		                                      parse_number(kernel_reader_file(reader, "%s", *slave)),
		                                      tid));
	if (resource.source)
		resource_add_below(reader, number, resource_of_backing_file(reader, &resource, tid));
	return number;
}

/* Also updates the requests in flight. Their peak is kept, as a busy device has none now and then. */
bool device_read_counter(struct kernel_reader *reader, struct resource *device, uint64_t *ret)
{
	/* The places in `stat` of the reads, writes, discards and flushes that have completed. */
	const unsigned completed = 1 << 0 | 1 << 4 | 1 << 11 | 1 << 15;
	const char *folder = folder_of(reader, device->device);
	char *counts = kernel_reader_file(reader, "%s/stat", folder),
	     *in_flight = kernel_reader_file(reader, "%s/inflight", folder);

	if (in_flight) {
		long reads = strtol(in_flight, &in_flight, 10), writes = strtol(in_flight, NULL, 10);

		device->reads = MAX(device->reads, (int)reads);
		device->writes = MAX(device->writes, (int)writes);
	}
	*ret = 0;
	for (int i = 0; counts && completed >> i; i++)
		*ret += strtoull(counts, &counts, 10) * (completed >> i & 1);
	return counts;
}
