/* Main holds a mutex and joins a thread that waits for it. When the gate opens, the mutex's page is dropped
 * and handed to a userfaultfd, so that a read of the lock word from outside blocks. A child serves the page
 * when it gets SIGUSR1, and the deadlocked process never runs again. Needs root. */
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

static void serve_when_told(int faults, void *page)
{
	struct uffdio_copy copy = {(uintptr_t)page, (uintptr_t)page, PAGE, 0, 0};
	sigset_t told = {};

	sigaddset(&told, SIGUSR1);
	sigprocmask(SIG_BLOCK, &told, NULL);
	sigwaitinfo(&told, NULL);
	must(!ioctl(faults, UFFDIO_COPY, &copy));
	idle(NULL);
}

int main(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = {{(uintptr_t)page, PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
	struct uffdio_api api = {.api = UFFD_API};
	int faults = (int)syscall(SYS_userfaultfd, 0);
	pthread_t waiter;

	must(faults >= 0 && !ioctl(faults, UFFDIO_API, &api));
	pthread_mutex_lock(page);
	waiter = start_thread(queue_up, page);
	/* A waiter that came later would fault on the page itself. */
	while (__atomic_load_n((int *)page, __ATOMIC_RELAXED) != 2)
		usleep(1000);
	wait_for_gate();
	if (in_new_child())
		serve_when_told(faults, page);
	must(!ioctl(faults, UFFDIO_REGISTER, &range) && !madvise(page, PAGE, MADV_DONTNEED));
	return pthread_join(waiter, NULL);
}
