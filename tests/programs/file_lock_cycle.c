/* A parent locks the file "a" in the working directory, and its child wants it too.
 *
 *   flock, posix, ofd  with that kind of lock; the parent waits for the child
 *   crossed            with flock; the parent wants "b", which the child holds
 *   patient            with flock; the parent could still unlock, so there is no cycle */
#include "program.h"

#include <sys/file.h>

enum {
	OFD_SETLKW = 38 /* newer than the oldest glibc's headers */
};

static NAMED int lock_file(char **argv, const char *path)
{
	struct flock whole = {.l_type = F_WRLCK};
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	if (mode_is(argv, "posix") || mode_is(argv, "ofd"))
		must(!fcntl(fd, mode_is(argv, "ofd") ? OFD_SETLKW : F_SETLKW, &whole));
	else
		must(!flock(fd, LOCK_EX));
	return fd;
}

int main(int argc, char **argv)
{
	int held = lock_file(argv, "a"), child_holds_b[2];

	must(argc == 2 && !pipe(child_holds_b));
	if (in_new_child()) {
		close(held);
		lock_file(argv, "b");
		close(child_holds_b[1]);
		lock_file(argv, "a");
		return 0;
	}
	close(child_holds_b[1]);
	drain_pipe(child_holds_b[0]);
	if (mode_is(argv, "patient"))
		idle(NULL);
	if (mode_is(argv, "crossed"))
		lock_file(argv, "b");
	return reap();
}
