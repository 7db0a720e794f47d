/* A thread waits for a mutex. When the gate opens, the mutex's page is dropped and handed to a userfaultfd
 * that nobody serves, so that a read of the lock word from outside can block for good. Needs root. */
#include "program.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	PAGE = 4096
};

static void *queue_up(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

int main(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = {{(uintptr_t)page, PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
	struct uffdio_api api = {.api = UFFD_API};
	int faults = (int)syscall(SYS_userfaultfd, 0);

	must(faults >= 0 && !ioctl(faults, UFFDIO_API, &api));
	pthread_mutex_lock(page);
	start_thread(queue_up, page);
	wait_for_gate();
	must(!ioctl(faults, UFFDIO_REGISTER, &range) && !madvise(page, PAGE, MADV_DONTNEED));
	idle(NULL);
}
