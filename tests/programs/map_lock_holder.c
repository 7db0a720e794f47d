/* usage: map_lock_holder [exiting]
 * Ends up in state D, holding its memory-map lock, so that whoever reads its command line or its memory
 * blocks too. One thread faults in a page of a FUSE file whose server never answers a read. Main maps the
 * file again, and for direct I/O the kernel waits for that page with the lock held. The server is a child,
 * and its death frees everything. Needs root; the mount is private.
 * With `exiting`, it is in state D with no memory map left: closing the file is never answered. */
#include "program.h"

#include <linux/fuse.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
	PAGE = 4096,
	SERVER_LIFE_S = 120
};

static void reply(int device, const struct fuse_in_header *request, int error, void *body, size_t size)
{
	struct fuse_out_header header = {sizeof(header) + size, error, request->unique};
	struct iovec parts[] = {{&header, sizeof(header)}, {body, size}};

	must(writev(device, parts, 2) > 0);
}

static void serve(int device, int read_arrived)
{
	struct fuse_init_out init = {.major = FUSE_KERNEL_VERSION, .minor = 22, .max_write = PAGE};
	struct fuse_attr_out attributes = {.attr = {.ino = 1, .size = PAGE, .mode = S_IFREG | 0400}};
	struct fuse_open_out opened = {.open_flags = FOPEN_DIRECT_IO};
	static uint64_t buffer[FUSE_MIN_READ_BUFFER];
	const struct fuse_in_header *request = (void *)buffer;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(SERVER_LIFE_S);
	while (read(device, buffer, sizeof(buffer)) > 0) {
		if (request->opcode == FUSE_INIT)
			reply(device, request, 0, &init, FUSE_COMPAT_22_INIT_OUT_SIZE);
		else if (request->opcode == FUSE_GETATTR)
			reply(device, request, 0, &attributes, sizeof(attributes));
		else if (request->opcode == FUSE_OPEN)
			reply(device, request, 0, &opened, sizeof(opened));
		else if (request->opcode == FUSE_READ)
			close(read_arrived);
		else if (request->opcode != FUSE_INTERRUPT && request->opcode != FUSE_FLUSH)
			reply(device, request, -ENOSYS, NULL, 0);
	}
	_exit(0);
}

static void *touch(void *page)
{
	return *(volatile char *)page ? page : NULL;
}

static void *map_file(int fd)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);

	must(page != MAP_FAILED);
	return page;
}

static void raise_two(int number)
{
	(void)number;
	raise(SIGUSR2);
	raise(SIGTERM);
}

/* FUSE then waits in state D, not S. Dying on the way out of a plain call would look like being frozen. */
static void die_with_a_signal_pending(void)
{
	struct sigaction action = {.sa_handler = raise_two};

	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	int device = open("/dev/fuse", O_RDWR), read_arrived[2], file;
	char options[128];
	struct stat status;

	must(device >= 0 && !pipe(read_arrived) && !close(creat("stalled", 0600)));
	must(!unshare(CLONE_NEWNS) && !mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0", device, S_IFREG);
	must(!mount("stalled", "stalled", "fuse", MS_RDONLY, options));
	if (in_new_child())
		serve(device, read_arrived[1]);
	close(device);
	close(read_arrived[1]);

	must(!stat("stalled", &status)); /* tells the kernel the size */
	file = open("stalled", O_RDONLY);
	if (argc > 1 && mode_is(argv, "exiting"))
		die_with_a_signal_pending();
	start_thread(touch, map_file(file));
	drain_pipe(read_arrived[0]);
	map_file(file);
	return 0;
}
