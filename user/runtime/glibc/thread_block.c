#include "runtime/glibc/thread_block.h"

#include "runtime/glibc/glibc.h"

/* The layout on x86-64. */
enum {
	BLOCK_SELF = 0x10,
	BLOCK_ROBUST_LIST = 0x2e0,
	BLOCK_SIZE = 0x900,
	BLOCK_ALIGNMENT = 64
};

int tentative_read(struct tentative_reader *reader, uint64_t address, void *buffer, size_t size)
{
	int r = target_read(reader->target, address, buffer, size);

	if (r < 0 && r != -EFAULT && r != -ESRCH)
		reader->error = r;
	return r;
}

/* A block begins with two pointers to itself. Most addresses that are tried are not pointers at all, so
 * checking the alignment first saves a read. */
int thread_block_at(struct tentative_reader *reader, uint64_t address, int *ret)
{
	uint64_t header[BLOCK_SELF / sizeof(uint64_t) + 1];
	int r = address && address % 16 == 0 ? tentative_read(reader, address, header, sizeof(header))
	                                     : -EFAULT;

	if (r < 0)
		return r;
	if (header[0] != address || header[ARRAY_SIZE(header) - 1] != address)
		return -EFAULT;
	return tentative_read(reader, address + BLOCK_TID, ret, sizeof(*ret));
}

int thread_block_with_id_at(struct tentative_reader *reader, uint64_t address, int *ret)
{
	return thread_block_at(reader, address - BLOCK_TID, ret);
}

int thread_block_around(struct tentative_reader *reader, uint64_t address, int *ret)
{
	uint64_t block = (address - BLOCK_TID - 1) & -(uint64_t)BLOCK_ALIGNMENT;
	int r = -EFAULT;

	for (; r == -EFAULT && address - block < BLOCK_SIZE; block -= BLOCK_ALIGNMENT)
		r = thread_block_at(reader, block, ret);
	return r;
}

/* Each thread tells the kernel where its list of robust mutexes is, and that lies in its block. */
int glibc_read_thread_id(struct target *target, int tid, int *ret)
{
	struct tentative_reader reader = {.target = target};
	uint64_t list = 0;

	if (target_find_robust_list(target, tid, &list) < 0 ||
	    thread_block_at(&reader, list - BLOCK_ROBUST_LIST, ret) < 0 || *ret < 0)
		*ret = 0;
	return reader.error;
}
