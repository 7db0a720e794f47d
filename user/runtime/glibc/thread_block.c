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

/* The block begins at the thread pointer, or on arm64 ends there. Its size differs between versions. */
static int block_by_thread_pointer(struct tentative_reader *reader, int tid, int *ret)
{
	const struct thread_block_layout *layout = layout_of(reader);
	uint64_t pointer = reader->target->backend->thread_pointer(reader->target, tid);
	int r = -EFAULT;

	for (uint64_t below = 0; r == -EFAULT && below <= 2 * (uint64_t)layout->size;
	     below += layout->alignment)
		r = thread_block_at(reader, pointer - below, ret);
	return r;
}

/* Each thread tells the kernel where its list of robust mutexes is, and that lies in its block. */
static int block_by_robust_list(struct tentative_reader *reader, int tid, int *ret)
{
	uint64_t list = 0;

	return target_find_robust_list(reader->target, tid, &list)
	               ?: thread_block_at(reader, list - layout_of(reader)->robust_list, ret);
}

int glibc_read_thread_id(struct target *target, int tid, int *ret)
{
	struct tentative_reader reader = {.target = target};
	int r = target->backend->thread_pointer ? block_by_thread_pointer(&reader, tid, ret)
	                                        : block_by_robust_list(&reader, tid, ret);

	if (r < 0 || *ret < 0)
		*ret = 0;
	return reader.error;
}
