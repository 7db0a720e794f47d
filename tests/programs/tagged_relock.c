/* arm64 only. Locks a mutex twice, through a pointer with a tag in its top byte, as an allocator for MTE
 * hands out. */
#include "program.h"

#include <sys/prctl.h>

static pthread_mutex_t tagged_lock = PTHREAD_MUTEX_INITIALIZER;

int main(void)
{
	pthread_mutex_t *tagged = (void *)((uintptr_t)&tagged_lock | 0x2aULL << 56);

	must(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0));
	pthread_mutex_lock(tagged);
	return pthread_mutex_lock(tagged);
}
