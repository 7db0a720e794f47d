/* The pipes and the file locks that a process holds. */
#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/descriptor_peek.h"
#include "collect/guard.h"
#include "collect/proc_text.h"
#include "collect/subject.h"

DEFINE_CLEANUP(DIR *, closedir)

struct listing {
	int tid;
	struct descriptors descriptors;
};

static int add_descriptor(struct arena *arena, struct listing *listing, int fd, int_vec *sockets)
{
	cleanup(arena_free) struct arena scratch = {};
	struct descriptor descriptor = {.fd = fd};
	const char *link, *info, *line;
	int r = target_peek_link(&scratch, descriptor_path(&scratch, listing->tid, "fd", fd), &link);

	if (r < 0)
		return r;
	listing->descriptors.hides_some |= text_is(link, "anon_inode:[io_uring]");
	if (text_after(link, "socket:"))
		vec_push(arena, sockets, fd);
	if (*link != '/' && !text_after(link, "pipe:"))
		return 0;
	r = descriptor_peek_info(&scratch, listing->tid, fd, &info);
	if (r < 0)
		return r;
	line = proc_field(info, "lock:");
	if (*link == '/' && !line)
		return 0;
	r = descriptor_peek(&scratch, listing->tid, info, &descriptor);
	if (r < 0)
		return r;
	descriptor.path = NULL;
	if (descriptor.kind == DESCRIPTOR_PIPE)
		vec_push(arena, &listing->descriptors.held, descriptor);
	for (descriptor.kind = DESCRIPTOR_FILE; line; line = proc_field(line, "lock:"))
		if (proc_parse_lock(line, &descriptor.lock))
			vec_push(arena, &listing->descriptors.held, descriptor);
	return 0;
}

static int list_descriptors(struct arena *arena, void *arguments)
{
	struct listing *listing = arguments;
	cleanup(closedirp) DIR *folder = opendir(arena_printf(arena, "/proc/%d/fd", listing->tid));
	int_vec sockets = {};

	if (!folder)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int r = *entry->d_name == '.'
		                ? 0
		                : add_descriptor(arena, listing, (int)strtol(entry->d_name, NULL, 10),
		                                 &sockets);

		if (r < 0 && !target_is_gone(r))
			return r;
	}
	for (size_t i = 0; i < sockets.count && listing->descriptors.held.count; i++) {
		cleanup(arena_free) struct arena scratch = {};
		const char *info;

		if (descriptor_peek_info(&scratch, listing->tid, sockets.items[i], &info) == 0)
			listing->descriptors.hides_some |= proc_number(info, "scm_fds:", 10) > 0;
	}
	return 0;
}

int descriptors_read(struct subject *subject)
{
	struct listing listing = {.tid = subject->target.tid};
	int r = guard_run(subject->target.pid, list_descriptors, &listing, sizeof(listing),
	                  &subject->process->arena);

	subject->process->descriptors = listing.descriptors;
	return r;
}
