/* The pipes, sockets, file locks and the timers that a process holds as descriptors. */
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "target/live/descriptor_peek.h"
#include "target/live/proc_text.h"

enum {
	MOST_RECHECKED = 4096,
	MOST_RECHECKED_SOCKETS = 256 /* besides, so that a server's connections cannot crowd out its pipes */
};

struct listing {
	int tid;
	int folder; /* its /proc/TID/fd */
	bool has_counts;
	struct descriptors descriptors;
	size_t known_count; /* if not 0, only the descriptors in `known` are examined */
	int known[];
};

/* A link's own mode says how its descriptor was opened, and is cheaper to read than fdinfo. */
static int add_pipe(struct arena *arena, struct listing *listing, const char *name, struct descriptor pipe)
{
	struct stat status;

	if (fstatat(listing->folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	pipe.reads = status.st_mode & S_IRUSR;
	pipe.writes = status.st_mode & S_IWUSR;
	vec_push(arena, &listing->descriptors.held, pipe);
	return 0;
}

static int add_locks(struct arena *arena, struct listing *listing, int fd, const char *info)
{
	cleanup(arena_free) struct arena scratch = {};
	const char *line = proc_field(info, "lock:");
	struct descriptor file = {.fd = fd};
	int r = line ? descriptor_peek(&scratch, listing->tid, info, &file) : 0;

	file.path = NULL;
	for (file.kind = DESCRIPTOR_FILE; r == 0 && line; line = proc_field(line, "lock:"))
		if (proc_parse_lock(line, &file.lock))
			vec_push(arena, &listing->descriptors.held, file);
	return r;
}

/* "it_value: (4, 250000)" is the time left. Before Linux 3.17 there is no such line, so the timer is
 * taken to be due now. */
static void note_timerfd(struct descriptors *descriptors, const char *info)
{
	const char *value = proc_field(info, "it_value: (") ?: "0, 1";
	nsec_t at = clock_now() + MIN(strtoull(value, NULL, 10), 3650 * DAY / SECOND) * SECOND;

	if (!text_after(value, "0, 0)") && (!descriptors->timerfd_at || at < descriptors->timerfd_at))
		descriptors->timerfd_at = at;
}

static int note_socket(struct arena *scratch, struct listing *listing, int fd, const char *info)
{
	struct descriptor socket = {};
	int r = 0;

	if (proc_field(info, "scm_fds:"))
		listing->descriptors.hides_some |= proc_number(info, "scm_fds:", 10) > 0;
	else if (!listing->descriptors.may_hide_some)
		r = descriptor_peek_socket(scratch, descriptor_path(scratch, listing->tid, "fd", fd),
		                           &socket);
	listing->descriptors.may_hide_some |= socket.kind == DESCRIPTOR_UNIX_SOCKET;
	return r;
}

static int add_descriptor(struct arena *arena, struct listing *listing, int fd)
{
	cleanup(arena_free) struct arena scratch = {};
	char name[16], link[32] = ""; /* of a path, only its first byte matters */
	struct descriptor fifo = {.fd = fd};
	uint64_t pipe, socket;
	bool is_timerfd;
	const char *info;
	int r;

	snprintf(name, sizeof(name), "%d", fd);
	if (readlinkat(listing->folder, name, link, sizeof(link) - 1) < 0)
		return -errno;
	pipe = descriptor_link_inode(link, "pipe:[");
	if (pipe)
		return add_pipe(arena, listing, name,
		                (struct descriptor){DESCRIPTOR_PIPE, fd, .inode = pipe});
	socket = descriptor_link_inode(link, "socket:[");
	if (socket)
		vec_push(arena, &listing->descriptors.held,
		         (struct descriptor){DESCRIPTOR_SOCKET, fd, .inode = socket});
	listing->descriptors.hides_some |= text_is(link, "anon_inode:[io_uring]");
	is_timerfd = text_is(link, "anon_inode:[timerfd]");
	if (*link != '/' && !is_timerfd && (listing->has_counts || !socket))
		return 0;
	r = descriptor_peek_info(&scratch, listing->tid, fd, &info);
	if (r < 0)
		return r;
	/* A FIFO has no position, so most files need no closer look. */
	if (*link == '/' && !proc_number(info, "pos:", 10) &&
	    descriptor_peek_fifo(listing->folder, name, &fifo))
		return add_pipe(arena, listing, name, fifo) ?: add_locks(arena, listing, fd, info);
	if (*link == '/')
		return add_locks(arena, listing, fd, info);
	if (!is_timerfd)
		return note_socket(&scratch, listing, fd, info);
	note_timerfd(&listing->descriptors, info);
	return 0;
}

static int next_descriptor(const struct listing *listing, DIR *folder, size_t index, int *ret)
{
	if (!listing->known_count)
		return folder_next_number(folder, ret);
	if (index == listing->known_count)
		return 0;
	*ret = listing->known[index];
	return 1;
}

static int list_descriptors(struct arena *arena, void *arguments)
{
	struct listing *listing = arguments;
	cleanup(closedirp) DIR *folder = opendir(arena_printf(arena, "/proc/%d/fd", listing->tid));
	int fd, r;

	if (!folder)
		return -errno;
	listing->folder = dirfd(folder);
	for (size_t i = 0; (r = next_descriptor(listing, folder, i, &fd)) > 0; i++) {
		r = add_descriptor(arena, listing, fd);
		if (r < 0 && !target_is_gone(r))
			break;
	}
	return r;
}

/* Builds the list in a scratch arena and copies it, so that the memory used to grow it is not kept. */
static int list_into_process(struct process_reader *reader, struct listing *listing)
{
	cleanup(arena_free) struct arena scratch = {};
	struct descriptors *kept = &reader->process->descriptors;
	int r = guard_run(reader->target.pid, list_descriptors, listing,
	                  sizeof(*listing) + listing->known_count * sizeof(*listing->known), &scratch);

	listing->descriptors.recheck_fact = kept->recheck_fact;
	*kept = listing->descriptors;
	kept->held.items = arena_copy(&reader->process->arena, kept->held.items,
	                              kept->held.count * sizeof(*kept->held.items));
	kept->held.capacity = kept->held.count;
	return r;
}

static void remember(struct process *process)
{
	const struct descriptor *last = NULL;
	size_t sockets = 0, others = 0;

	arena_free(&process->known_arena);
	memset(&process->known_descriptors, 0, sizeof(process->known_descriptors));
	vec_foreach(held, &process->descriptors.held) {
		if ((!last || last->inode != held->inode || last->writes != held->writes) &&
		    (held->kind == DESCRIPTOR_SOCKET ? sockets++ < MOST_RECHECKED_SOCKETS
		                                     : others++ < MOST_RECHECKED))
			vec_push(&process->known_arena, &process->known_descriptors,
			         (struct known_descriptor){held->fd, held->inode});
		last = held;
	}
}

/* An exiting thread drops its descriptor table before it is gone, and kcmp then reports that it has a
 * different table. */
static bool has_lost_table(struct process_reader *reader, int tid)
{
	char *status;
	int r = target_read_file(&(struct target){reader->target.backend, reader->target.pid, .tid = tid},
	                         "status", &reader->arena, &status, NULL);

	return r < 0 ? target_is_gone(r) : !proc_number(status, "FDSize:", 10);
}

/* Notes whether some thread has a descriptor table of its own, as after unshare(CLONE_FILES). */
static void note_other_tables(struct process_reader *reader)
{
	struct descriptors *descriptors = &reader->process->descriptors;

	vec_foreach(thread, &reader->process->threads) {
		if (thread->state == THREAD_DEAD || thread->tid == reader->target.tid ||
		    syscall(SYS_kcmp, reader->target.tid, thread->tid, KCMP_FILES, 0, 0) <= 0 ||
		    has_lost_table(reader, thread->tid))
			continue;
		/* If the thread that we read has exited, its list may have been cut short. */
		if (has_lost_table(reader, reader->target.tid))
			descriptors->may_hide_some = true;
		else
			descriptors->hides_some = true;
		return;
	}
}

/* If the kernel's reference counts are available, they reveal the descriptors that /proc does not show, so
 * there is no need to look for those here. */
static int read_descriptors(struct process_reader *reader, unused const struct need *need,
                            unused void *holder)
{
	bool has_counts = reader->collector->counter.iterator;
	int r = list_into_process(reader, &(struct listing){reader->target.tid, .has_counts = has_counts});

	if (!has_counts)
		note_other_tables(reader);
	remember(reader->process);
	if (r == 0)
		reader->process->listed_at = reader->collector->reader_look;
	return r;
}

/* Looks only at the descriptors that the last full listing found. */
static int read_known_descriptors(struct process_reader *reader, unused const struct need *need,
                                  unused void *holder)
{
	const struct process *process = reader->process;
	struct listing *listing = arena_alloc(
		&reader->arena, sizeof(*listing) + process->known_descriptors.count * sizeof(int));

	if (process->descriptors.fact.state)
		return 0;
	listing->tid = reader->target.tid;
	listing->has_counts = true;
	vec_foreach(known, &process->known_descriptors)
		listing->known[listing->known_count++] = known->fd;
	return list_into_process(reader, listing);
}

const struct fact_reader descriptors_fact_reader = {.read = read_descriptors};

const struct fact_reader known_descriptors_fact_reader = {.read = read_known_descriptors};
