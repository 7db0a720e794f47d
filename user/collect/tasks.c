#include "collect/tasks.h"

#include <dirent.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/guard.h"
#include "collect/proc_text.h"
#include "collect/target.h"

DEFINE_CLEANUP(DIR *, closedir)

enum {
	LARGEST_TASK_FILE = 1 << 20 /* a status file lists up to 65,536 groups */
};

struct listing {
	int pid;
	int trouble;
	VEC(struct task_record) records;
};

int task_list_reserve(struct task_list *list, size_t more)
{
	if (list->count > MOST_THREADS)
		return -E2BIG;
	if (list->count + more > list->capacity) {
		list->capacity = list->count + list->count / 2 + more;
		list->records = must(reallocarray(list->records, list->capacity, sizeof(*list->records)));
	}
	return 0;
}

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

static int read_task(struct task_record *record, int *trouble)
{
	cleanup(arena_free) struct arena arena = {};
	struct proc_stat stat;
	char *text;
	int r = read_task_file(&arena, record, "stat", &text);

	if (r < 0 || (r = proc_parse_stat(text, &stat)) < 0)
		return r;
	if (stat.flags & TASK_FLAG_KERNEL)
		return -ESRCH;
	memcpy(record->name, stat.comm, sizeof(record->name));
	record->parent = stat.parent;
	record->flags = stat.flags;
	record->start = stat.start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
	record->execs = stat.stack_start; /* exec moves the stack */
	record->state = state_of(stat.state);
	if (record->state != TASK_IS_RUNNING && record->state != TASK_IS_DEAD) {
		r = read_task_file(&arena, record, "syscall", &text);
		if (r == 0)
			proc_parse_syscall(text, record);
		else if (!target_is_gone(r) && r != -EAGAIN)
			*trouble = r;
		if (read_task_file(&arena, record, "wchan", &text) == 0 &&
		    (strstr(text, "freezer") || strstr(text, "refrigerator") || text_is(text, "get_signal")))
			record->state = TASK_IS_STOPPED;
	}
	r = read_task_file(&arena, record, "status", &text);
	if (r == 0)
		proc_parse_status(text, record);
	return r;
}

static int list_threads(struct arena *arena, void *arguments)
{
	struct listing *listing = arguments;
	cleanup(closedirp) DIR *folder = opendir(arena_printf(arena, "/proc/%d/task", listing->pid));

	if (!folder)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		struct task_record record = {
			.pid = listing->pid, .tid = (int)strtol(entry->d_name, NULL, 10), .syscall = -1};
		int r = record.tid ? read_task(&record, &listing->trouble) : -ESRCH;

		if (r == 0)
			vec_push(arena, &listing->records, record);
		else if (!target_is_gone(r))
			return r;
	}
	return 0;
}

int task_list_read_proc(struct task_list *list)
{
	cleanup(closedirp) DIR *proc = opendir("/proc");

	if (!proc)
		return -errno;
	list->count = 0;
	list->unreadable.count = 0;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		cleanup(arena_free) struct arena arena = {};
		struct listing listing = {.pid = (int)strtol(entry->d_name, NULL, 10)};
		int r = listing.pid ? guard_run(listing.pid, list_threads, &listing, sizeof(listing), &arena)
		                    : -ESRCH;

		if (target_is_gone(r))
			continue;
		if (r < 0 || listing.trouble)
			vec_push(&list->arena, &list->unreadable,
			         (struct unreadable){listing.pid, r ?: listing.trouble});
		if (r < 0 || !listing.records.count)
			continue;
		r = task_list_reserve(list, listing.records.count);
		if (r < 0)
			return r;
		memcpy(list->records + list->count, listing.records.items,
		       listing.records.count * sizeof(*list->records));
		list->count += listing.records.count;
	}
	return 0;
}

void task_list_free(struct task_list *list)
{
	free(list->records);
	arena_free(&list->arena);
	*list = (struct task_list){};
}
