#include "runtime/glibc/thread_block.h"

#include <sys/syscall.h>

#include "target/target.h"

enum {
	THREAD_BLOCK_SELF = 0x10,
	THREAD_BLOCK_ROBUST_LIST = 0x2e0,
	THREAD_BLOCK_SIZE = 0x900,
	THREAD_BLOCK_ALIGNMENT = 64
};

int thread_block_peek(int tid, uint64_t address, int *ret)
{
	uint64_t header[THREAD_BLOCK_SELF / sizeof(uint64_t) + 1];
	int r = target_peek(tid, address, header, sizeof(header));

	if (r < 0)
		return r;
	if (header[0] != address || header[ARRAY_SIZE(header) - 1] != address)
		return -EFAULT;
	return target_peek(tid, address + THREAD_BLOCK_TID, ret, sizeof(*ret));
}

int thread_block_peek_around(int tid, uint64_t address, int *ret)
{
	uint64_t block = (address - THREAD_BLOCK_TID - 1) & -(uint64_t)THREAD_BLOCK_ALIGNMENT;
	int r = -EFAULT;

	for (; r == -EFAULT && address - block < THREAD_BLOCK_SIZE; block -= THREAD_BLOCK_ALIGNMENT)
		r = thread_block_peek(tid, block, ret);
	return r;
}

/* Each thread tells the kernel where its list of robust mutexes is, and that lies in its block. */
int thread_block_own_id(int tid)
{
	uint64_t list = 0;
	size_t size;
	int id = 0;

	if (syscall(SYS_get_robust_list, tid, &list, &size) < 0 ||
	    thread_block_peek(tid, list - THREAD_BLOCK_ROBUST_LIST, &id) < 0)
		return 0;
	return MAX(id, 0);
}
