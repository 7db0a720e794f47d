/* Finds who has a FUSE connection, a userfaultfd or a pipe open. /proc does not say which of these a
 * descriptor is for, so the kernel's own tables of descriptors are searched. */
#include <sys/sysmacros.h>

#include "collect/kernel/kernel_reader.h"

enum {
	MOST_FILES = 1 << 21, /* in one search */
	FILES_AT_ONCE = 512,
	MODE_READ = 1,
	MISC_DEVICES = 10,
	FUSE_MINOR = 229
};

struct search {
	struct kernel_reader *reader;
	uint64_t object;
	bool is_fuse; /* the object is one step further from the file */
	size_t files;
};

static bool refers_to_object(const struct search *search, uint64_t file)
{
	struct kernel_memory *memory = &search->reader->memory;
	uint64_t private = kernel_get(memory, file, AT_FILE_PRIVATE);

	if (!search->is_fuse)
		return private == search->object && kernel_get32(memory, file, AT_FILE_MODE) & MODE_READ;
	return kernel_is_plain(memory, private) &&
	       kernel_get(memory, private, AT_FUSE_DEV_CONN) == search->object &&
	       device_from_kernel(kernel_get32(memory, kernel_get(memory, file, AT_FILE_INODE),
	                                       AT_INODE_DEVICE)) == makedev(MISC_DEVICES, FUSE_MINOR);
}

static bool has_object(struct search *search, const struct task_record *thread)
{
	struct kernel_memory *memory = &search->reader->memory;
	uint64_t table = kernel_get(memory, thread->files, AT_FILES_TABLE), files[FILES_AT_ONCE];
	uint64_t array = kernel_get(memory, table, AT_FD_TABLE_FILES);
	size_t size = kernel_get32(memory, table, AT_FD_TABLE_SIZE);

	for (size_t first = 0; first < size && search->files < MOST_FILES; first += FILES_AT_ONCE) {
		size_t count = MIN(size - first, FILES_AT_ONCE);

		if (!kernel_read(memory, array + 8 * first, files, 8 * count))
			return false;
		search->files += count;
		for (size_t i = 0; i < count; i++)
			if (kernel_is_plain(memory, files[i]) && refers_to_object(search, files[i]))
				return true;
	}
	return false;
}

static int_vec find_holders(struct search search)
{
	struct kernel_reader *reader = search.reader;
	int_vec *pids = table_get_number(&reader->holders, search.object);

	if (pids || !search.object)
		return pids ? *pids : (int_vec){};
	pids = arena_new(&reader->arena, int_vec);
	vec_foreach(process, &reader->snapshot->processes) {
		const struct thread *thread = process_live_thread(process);

		if (thread && has_object(&search, thread->record))
			vec_push(&reader->view->arena, pids, process->pid);
	}
	table_set_number(&reader->arena, &reader->holders, search.object, pids);
	return *pids;
}

int_vec holders_of_object(struct kernel_reader *reader, uint64_t object)
{
	return find_holders((struct search){reader, .object = object});
}

uint64_t fuse_channel_of(struct kernel_reader *reader, const struct super *super)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t connection =
		kernel_get(memory, kernel_get(memory, super->address, AT_SUPER_PRIVATE), AT_FUSE_MOUNT_CONN);

	return kernel_has(memory, AT_FUSE_CONN_CHANNEL) ? kernel_get(memory, connection, AT_FUSE_CONN_CHANNEL)
	                                                : connection;
}

int_vec holders_of_fuse_connection(struct kernel_reader *reader, const struct super *super)
{
	return find_holders((struct search){reader, fuse_channel_of(reader, super), .is_fuse = true});
}
