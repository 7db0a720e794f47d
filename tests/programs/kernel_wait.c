/* usage: kernel_wait MODE [ARGUMENT]
 * Gets threads stuck inside the kernel with no mount or device, and so is safe outside a guest; SIGKILL to
 * all of its processes ends each. It works in the current folder, and needs root. See `modes` below.
 *
 * To hold a kernel lock, a thread makes a call on a buffer that belongs to a userfaultfd, whose handler is a
 * child that never answers. */
#include "program.h"

#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static int file, fault_was_seen[2];
static char *page, *argument;

static void do_nothing(void)
{
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void start_handler(void (*on_fault)(void))
{
	int faults = (int)syscall(SYS_userfaultfd, 0);
	struct uffdio_register range = {.range.len = getpagesize(), .mode = UFFDIO_REGISTER_MODE_MISSING};
	struct uffd_msg fault;

	page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range.start = (uintptr_t)page;
	must(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
	must(!ioctl(faults, UFFDIO_REGISTER, &range) && !pipe(fault_was_seen));
	if (in_new_child()) {
		prctl(PR_SET_NAME, "handler");
		must(read(faults, &fault, sizeof(fault)) > 0 && write(fault_was_seen[1], "", 1) == 1);
		on_fault();
		idle(NULL);
	}
	close(faults);
}

static void *write_page(void *unused)
{
	prctl(PR_SET_NAME, "owner");
	return write(file, page, getpagesize()) ? unused : NULL;
}

static void *list_into_page(void *unused)
{
	prctl(PR_SET_NAME, "owner");
	return syscall(SYS_getdents64, file, page, getpagesize()) ? unused : NULL;
}

static void hold_lock(void *(*call)(void *))
{
	char byte;

	start_handler(do_nothing);
	start_thread(call, NULL);
	must(read(fault_was_seen[0], &byte, 1) == 1);
}

static void truncate_file(void)
{
	must(!truncate("data", 0));
}

static void file_lock(void)
{
	file = creat("data", 0600);
	hold_lock(write_page);
	truncate_file();
}

static void *seek(void *unused)
{
	lseek(file, 0, SEEK_SET);
	return unused;
}

/* The argument is how many threads queue. */
static void position_lock(void)
{
	file = creat("data", 0600);
	hold_lock(write_page);
	for (long i = argument ? strtol(argument, NULL, 10) : 1; i > 1; i--)
		start_thread(seek, NULL);
	seek(NULL);
}

/* A listing holds the directory's lock as a reader. */
static void directory_lock(void)
{
	mkdir("folder", 0700);
	file = open("folder", O_RDONLY);
	hold_lock(list_into_page);
	mkdir("folder/new", 0700);
}

/* The handler wants the lock that the faulting thread holds. */
static void lock_cycle(void)
{
	file = creat("data", 0600);
	start_handler(truncate_file);
	must(write(file, page, getpagesize()));
}

static void stop_and_exit(void)
{
	stop();
	_exit(0);
}

static void userfault(void)
{
	start_handler(argument ? stop_and_exit : do_nothing);
	*page = 1;
}

static int vfork_child(void *run)
{
	((void (*)(void))run)();
	return 0;
}

static void in_vfork_child(void (*run)(void))
{
	static char stack[SMALL_STACK];

	must(clone(vfork_child, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, run) > 0);
}

static void read_from_parent(void)
{
	close(fault_was_seen[1]);
	drain_pipe(fault_was_seen[0]);
}

static void vfork_cycle(void)
{
	must(!pipe(fault_was_seen));
	in_vfork_child(read_from_parent);
}

static void sleep_long(void)
{
	sleep(1000);
}

static void vfork_slow(void)
{
	in_vfork_child(argument ? stop : sleep_long);
}

/* The second child dies with its namespace, which cannot end until we reap that child. With an argument we
 * wait for the namespace's init first. */
static void namespace_exit(void)
{
	int gate[2];
	pid_t init;

	must(!pipe(gate) && !unshare(CLONE_NEWPID));
	init = fork();
	if (!init) {
		prctl(PR_SET_NAME, "inner-init");
		close(gate[1]);
		drain_pipe(gate[0]);
		_exit(0);
	}
	if (in_new_child()) {
		prctl(PR_SET_NAME, "guest");
		close(gate[1]);
		idle(NULL);
	}
	close(gate[1]);
	if (argument)
		waitpid(init, NULL, 0);
	idle(NULL);
}

static void *publish_id(void *pipe_end)
{
	pid_t id = (pid_t)syscall(SYS_gettid);

	must(write(*(int *)pipe_end, &id, sizeof(id)) > 0);
	idle(NULL);
}

/* exec waits for the other threads to go, and one that is traced goes only when its tracer has waited
 * for it. */
static void exec_under_tracer(void)
{
	int ids[2], traced[2];
	pid_t id;

	must(!pipe(ids) && !pipe(traced));
	if (in_new_child()) {
		must(read(ids[0], &id, sizeof(id)) > 0 && !ptrace(PTRACE_SEIZE, id, 0, 0) &&
		     !close(traced[1]));
		close(ids[1]);
		drain_pipe(ids[0]);
		_exit(0);
	}
	close(traced[1]);
	start_thread(publish_id, &ids[1]);
	drain_pipe(traced[0]);
	execl("/bin/true", "true", NULL);
}

/* It does not wait by itself: kernel.core_pattern decides that. */
static void dump_core(void)
{
	start_thread(idle, NULL);
	memset(malloc(1 << 20), 1, 1 << 20);
	abort();
}

static void touch_file(void)
{
	volatile char *mapped = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, open(argument, O_RDONLY), 0);

	must(mapped != MAP_FAILED && !*mapped);
}

static void *create_file(void *unused)
{
	close(creat(argument, 0600));
	return unused;
}

/* 1,000 processes create the file that the argument names. */
static void crowd(void)
{
	for (int i = 0; i < 1000; i++)
		if (in_new_child()) {
			create_file(NULL);
			_exit(0);
		}
	say("ready\n");
	while (wait(NULL) > 0)
		continue;
}

static void grow(void)
{
	for (int i = 0; i < 64; i++)
		*(volatile char *)memset(malloc(1 << 20), 1, 1 << 20) = 2;
}

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{"file-lock", file_lock},
	{"position-lock", position_lock},
	{"directory-lock", directory_lock},
	{"lock-cycle", lock_cycle},
	{"userfault", userfault},
	{"vfork-cycle", vfork_cycle},
	{"vfork", vfork_slow},
	{"namespace", namespace_exit},
	{"exec", exec_under_tracer},
	{"core", dump_core},
	{"touch", touch_file},
	{"crowd", crowd},
	{"grow", grow},
};

int main(int argc, char **argv)
{
	argument = argc > 2 ? argv[2] : NULL;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (mode_is(argv, modes[i].name)) {
			modes[i].run();
			return 0;
		}
	return EXIT_BROKEN;
}
