#include "runtime/glibc/thread_block.h"

#include "runtime/glibc/glibc.h"

int tentative_read(struct tentative_reader *reader, uint64_t address, void *buffer, size_t size)
{
	int r = target_read(reader->target, address, buffer, size);

	if (r < 0 && r != -EFAULT && r != -ESRCH)
		reader->error = r;
	return r;
}

static const struct thread_block_layout *layout_of(const struct tentative_reader *reader)
{
	return &reader->target->backend->arch->thread_block;
}

/* Most addresses that are tried are not pointers at all, so checking the alignment first saves a read. */
int thread_block_at(struct tentative_reader *reader, uint64_t address, int *ret)
{
	const struct thread_block_layout *layout = layout_of(reader);

	if (!address || address % 16)
		return -EFAULT;
	for (size_t i = 0; i < ARRAY_SIZE(layout->own_pointers); i++) {
		uint64_t pointer;
		int r = tentative_read(reader, address + layout->own_pointers[i].at, &pointer,
		                       sizeof(pointer));

		if (r < 0 || pointer != address + layout->own_pointers[i].to)
			return r < 0 ? r : -EFAULT;
	}
	return tentative_read(reader, address + layout->tid, ret, sizeof(*ret));
}

int thread_block_with_id_at(struct tentative_reader *reader, uint64_t address, int *ret)
{
	return thread_block_at(reader, address - layout_of(reader)->tid, ret);
}

int thread_block_around(struct tentative_reader *reader, uint64_t address, int *ret)
{
	const struct thread_block_layout *layout = layout_of(reader);
	uint64_t block = (address - layout->tid - 1) & -(uint64_t)layout->alignment;
	int r = -EFAULT;

	for (; r == -EFAULT && address - block < (uint64_t)layout->size; block -= layout->alignment)
		r = thread_block_at(reader, block, ret);
	return r;
}

/* Each thread tells the kernel where its list of robust mutexes is, and that lies in its block. */
int glibc_read_thread_id(struct target *target, int tid, int *ret)
{
	struct tentative_reader reader = {.target = target};
	uint64_t list = 0;

	if (target_find_robust_list(target, tid, &list) < 0 ||
	    thread_block_at(&reader, list - layout_of(&reader)->robust_list, ret) < 0 || *ret < 0)
		*ret = 0;
	return reader.error;
}
