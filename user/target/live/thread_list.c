/* Lists threads from /proc, where there is no BPF. */
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"
#include "target/live/live.h"
#include "target/live/proc_text.h"

enum {
	LARGEST_TASK_FILE = 1 << 20 /* a status file lists up to 65,536 groups */
};

struct listing {
	const struct arch *arch;
	int pid;
	int last_error; /* why some thread's system call could not be read */
	VEC(struct task_record) records;
};

static int read_task_file(struct arena *arena, const struct task_record *record, const char *name, char **ret)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", record->pid, record->tid, name);
	return file_read(arena, path, LARGEST_TASK_FILE, ret, NULL);
}

static enum task_state state_of(char letter)
{
	return letter == 'S'                     ? TASK_IS_WAITING
	       : letter == 'D'                   ? TASK_IS_BLOCKED
	       : letter && strchr("Tt", letter)  ? TASK_IS_STOPPED
	       : letter && strchr("ZXx", letter) ? TASK_IS_DEAD
	                                         : TASK_IS_RUNNING;
}

/* Before Linux 4.1 nothing in /proc gives a thread's ids inside a container. They are then left
 * 0, for unknown. */
static void note_unknown_inner_ids(struct arena *arena, struct task_record *record)
{
	struct stat ours, theirs;

	if (stat("/proc/self/ns/pid", &ours) < 0 ||
	    stat(arena_printf(arena, "/proc/%d/ns/pid", record->tid), &theirs) < 0 ||
	    ours.st_ino == theirs.st_ino)
		return;
	record->namespace_depth = 1;
	record->ns_tid = record->ns_pid = 0;
}

/* /proc does not show this, so it is known only of our own process. */
static bool is_subreaper(int pid)
{
	int adopts = 0;

	return pid == getpid() && prctl(PR_GET_CHILD_SUBREAPER, &adopts) == 0 && adopts;
}

static int read_task(struct listing *listing, struct task_record *record)
{
	cleanup(arena_free) struct arena arena = {};
	struct proc_stat stat;
	char *text;
	int r = read_task_file(&arena, record, "stat", &text);

	if (r < 0 || (r = proc_parse_stat(text, &stat)) < 0)
		return r;

	memcpy(record->name, stat.comm, sizeof(record->name));
	record->parent = stat.parent;
	record->flags = stat.flags;
	record->start = proc_stat_start(&stat);
	record->execs = stat.stack_start; /* exec moves the stack */
	record->state = state_of(stat.state);
	/* A kernel thread makes no system calls. It shows I while it idles, and P while its
	 * CPU is offline. */
	if (stat.flags & TASK_FLAG_KERNEL) {
		record->state = stat.state == 'I' || stat.state == 'P' ? TASK_IS_WAITING : record->state;
		return 0;
	}
	if (record->state != TASK_IS_RUNNING && record->state != TASK_IS_DEAD) {
		r = read_task_file(&arena, record, "syscall", &text);
		if (r == 0)
			proc_parse_syscall(text, listing->arch, record);
		else if (!target_is_gone(r) && r != -EAGAIN)
			listing->last_error = r;
		record->is_frozen = record->state != TASK_IS_STOPPED &&
		                    read_task_file(&arena, record, "wchan", &text) == 0 &&
		                    (strstr(text, "freezer") || strstr(text, "refrigerator") ||
		                     text_is(text, "get_signal"));
		if (record->is_frozen)
			record->state = TASK_IS_STOPPED;
	}
	r = read_task_file(&arena, record, "status", &text);
	if (r < 0)
		return r;
	proc_parse_status(text, record);
	if (!proc_field(text, "NSpid:"))
		note_unknown_inner_ids(&arena, record);
	return 0;
}

static int list_threads(struct arena *arena, void *arguments)
{
	struct listing *listing = arguments;
	cleanup(closedirp) DIR *folder = opendir(arena_printf(arena, "/proc/%d/task", listing->pid));
	bool adopts = is_subreaper(listing->pid);
	int tid, r;

	if (!folder)
		return -errno;
	while ((r = folder_next_number(folder, &tid)) > 0) {
		struct task_record record = {
			.pid = listing->pid, .tid = tid, .syscall = -1, .is_subreaper = adopts};

		r = read_task(listing, &record);
		if (r == 0)
			vec_push(arena, &listing->records, record);
		else if (!target_is_gone(r))
			return r;
		/* Another user's further threads would be refused too, and on a shared host they are most. */
		if (listing->last_error == -EACCES && listing->records.count && geteuid() != 0)
			return 0;
	}
	return r;
}

int live_list_threads(const struct target_backend *backend, struct task_list *list)
{
	cleanup(closedirp) DIR *proc = opendir("/proc");
	int pid, r;

	list->count = list->timer_count = list->unreadable.count = 0;
	list->has_ages = false;
	if (!proc)
		return -errno;
	while ((r = folder_next_number(proc, &pid)) > 0) {
		cleanup(arena_free) struct arena arena = {};
		struct listing listing = {backend->arch, .pid = pid};

		r = guard_run(pid, list_threads, &listing, sizeof(listing), &arena);
		/* The next process would fare no better. */
		if (r == -EAGAIN || r == -EMFILE)
			return r;
		if (target_is_gone(r))
			continue;
		if (r < 0 || listing.last_error)
			vec_push(&list->arena, &list->unreadable,
			         (struct unreadable){listing.pid, r ?: listing.last_error});
		if (r < 0 || !listing.records.count)
			continue;
		r = task_list_reserve(list, listing.records.count);
		if (r < 0)
			return r;
		memcpy(list->records + list->count, listing.records.items,
		       listing.records.count * sizeof(*list->records));
		list->count += listing.records.count;
	}
	return r;
}
