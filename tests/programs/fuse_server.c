/* usage: fuse_server FOLDER [PATH]
 * Mounts a filesystem in which every name is a file of zeros, says "ready", and serves it from one thread.
 * With $SHARE set, it runs that shell command as a child that has the connection open too. Needs root, and
 * belongs in a guest. Some names are special:
 *
 *   lost     its lookup is never answered
 *   unread   it can be opened, and its reads are never answered
 *   slow*    its lookup takes 50 ms
 *   upload   its lookup takes until the server gets SIGUSR1, and meanwhile the server moves data
 *   detour   before it answers, the server looks at PATH
 *   locked   before it answers, the server takes a lock on PATH */
#include "program.h"

#include <linux/fuse.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
	ROOT = 1,
	PLAIN_FILE,
	UNREAD_FILE,
	FILE_SIZE = 1 << 20
};

static char zeros[1 << 17];
static volatile sig_atomic_t is_told;
static int device;

static void reply(const struct fuse_in_header *request, int error, void *body, size_t size)
{
	struct fuse_out_header header = {sizeof(header) + size, error, request->unique};

	must(writev(device, (struct iovec[]){{&header, sizeof(header)}, {body, size}}, 2) > 0 ||
	     errno == ENOENT);
}

static struct fuse_attr attributes_of(uint64_t node)
{
	return (struct fuse_attr){.ino = node,
	                          .size = FILE_SIZE,
	                          .mode = node == ROOT ? S_IFDIR | 0755 : S_IFREG | 0644,
	                          .nlink = 1};
}

static void note_signal(int number)
{
	is_told = number;
}

static void upload(void)
{
	int sink = open("/dev/null", O_WRONLY);

	while (!is_told) {
		must(write(sink, zeros, sizeof(zeros)) > 0);
		usleep(50000);
	}
}

static void look_up(const struct fuse_in_header *request, const char *name, const char *path)
{
	uint64_t node = strcmp(name, "unread") ? PLAIN_FILE : UNREAD_FILE;
	struct fuse_entry_out entry = {.nodeid = node, .attr_valid = 3600, .attr = attributes_of(node)};
	struct stat status;

	if (!strcmp(name, "lost"))
		return;
	if (!strncmp(name, "slow", strlen("slow")))
		usleep(50000);
	if (!strcmp(name, "upload"))
		upload();
	if (!strcmp(name, "detour"))
		stat(path, &status);
	if (!strcmp(name, "locked"))
		flock(open(path, O_RDONLY), LOCK_EX);
	reply(request, 0, &entry, sizeof(entry));
}

static void serve(const struct fuse_in_header *request, const char *path)
{
	struct fuse_init_out init = {
		.major = FUSE_KERNEL_VERSION, .minor = 25, .flags = FUSE_PARALLEL_DIROPS, .max_write = 4096};
	struct fuse_attr_out attributes = {.attr_valid = 3600, .attr = attributes_of(request->nodeid)};
	const struct fuse_read_in *wanted = (const void *)(request + 1);

	if (request->opcode == FUSE_INIT)
		reply(request, 0, &init, sizeof(init));
	else if (request->opcode == FUSE_GETATTR)
		reply(request, 0, &attributes, sizeof(attributes));
	else if (request->opcode == FUSE_LOOKUP)
		look_up(request, (const char *)(request + 1), path);
	else if (request->opcode == FUSE_OPEN)
		reply(request, 0, &(struct fuse_open_out){}, sizeof(struct fuse_open_out));
	else if (request->opcode == FUSE_READ && request->nodeid == PLAIN_FILE)
		reply(request, 0, zeros, wanted->size);
	else if (request->opcode != FUSE_READ && request->opcode != FUSE_INTERRUPT &&
	         request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET)
		reply(request, -ENOSYS, NULL, 0);
}

int main(int argc, char **argv)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	char options[128];

	device = open("/dev/fuse", O_RDWR);
	must(argc > 1 && device >= 0);
	signal(SIGUSR1, note_signal);
	snprintf(options, sizeof(options), "fd=%d,rootmode=%o,user_id=0,group_id=0", device, S_IFDIR);
	must(!mount("test", argv[1], "fuse.test", 0, options));
	say("ready\n");
	if (getenv("SHARE") && in_new_child())
		execl("/bin/sh", "sh", "-c", getenv("SHARE"), NULL);
	while (read(device, request, sizeof(request)) > 0)
		serve((void *)request, argv[2]);
	return 0;
}
