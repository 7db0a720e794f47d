#include "collect/tasks.h"

#include <dirent.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/guard.h"
#include "collect/proc_text.h"
#include "collect/target.h"
#include "model/registers.h"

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

/* The last of a line of ids, and how many come before it. Kernels before 4.1 have no such line. */
static int innermost_id(const char *ids, int outer, uint8_t *depth)
{
	int id = outer;

	*depth = 0;
	for (char *end; ids; ids = end + 1, ++*depth) {
		id = (int)strtol(ids, &end, 10);
		if (*end != '\t')
			break;
	}
	return id;
}

static void parse_syscall(const char *text, struct task_record *record)
{
	static const int order_64[] = {REGISTER_DI, REGISTER_SI, REGISTER_DX, REGISTER_R10,
	                               REGISTER_R8, REGISTER_R9, REGISTER_SP, REGISTER_IP};
	static const int order_32[] = {REGISTER_BX, REGISTER_CX, REGISTER_DX, REGISTER_SI,
	                               REGISTER_DI, REGISTER_BP, REGISTER_SP, REGISTER_IP};
	uint64_t values[ARRAY_SIZE(order_64)] = {};
	size_t first;
	char *next;

	if (text_after(text, "running")) {
		record->state = TASK_IS_RUNNING;
		return;
	}
	record->syscall = (int)strtol(text, &next, 10);
	first = record->syscall < 0 ? 6 : 0;
	for (size_t i = first; i < ARRAY_SIZE(values); i++)
		values[i] = strtoull(next, &next, 16);
	/* A 32-bit call is made from the vDSO, just under 4 GB, where no 64-bit program has code and stack.
	 */
	record->is_32_bit = values[6] <= UINT32_MAX && values[7] <= UINT32_MAX && values[7];
	for (size_t i = first; i < ARRAY_SIZE(values); i++) {
		int slot = (record->is_32_bit ? order_32 : order_64)[i];

		record->registers[slot] = values[i];
		record->registers_known |= 1U << slot;
	}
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
			parse_syscall(text, record);
		else if (!target_is_gone(r) && r != -EAGAIN)
			*trouble = r;
		if (read_task_file(&arena, record, "wchan", &text) == 0 &&
		    (strstr(text, "freezer") || strstr(text, "refrigerator") || text_is(text, "get_signal")))
			record->state = TASK_IS_STOPPED;
	}
	r = read_task_file(&arena, record, "status", &text);
	if (r < 0)
		return r;
	record->ns_pid = innermost_id(proc_field(text, "NStgid:"), record->pid, &record->namespace_depth);
	record->ns_tid = innermost_id(proc_field(text, "NSpid:"), record->tid, &record->namespace_depth);
	record->switches = proc_number(text, "voluntary_ctxt_switches:", 10) +
	                   proc_number(text, "nonvoluntary_ctxt_switches:", 10);
	return 0;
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
