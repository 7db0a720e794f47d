/* Picks the processes in scope, and looks at each for the malloc race. */
#include <sys/stat.h>

#include "audit/audit.h"
#include "audit/processes/malloc_exposure.h"
#include "audit/units/tree.h"
#include "base/text.h"
#include "target/live/proc_text.h"
#include "target/live/procfs.h"

#define KERNEL_THREAD_FLAG 0x00200000
#define HOST_PID_NAMESPACE 0xEFFFFFFC

struct listed_process {
	int pid;
	struct proc_stat stat;
	int_vec children;
	bool chosen;
};

struct process_list {
	struct arena *arena;
	VEC(struct listed_process *) all;
	struct table by_pid;
};

static string_vec list_folder(struct arena *arena, const char *path)
{
	string_vec names;

	tree_list(&(struct tree){.root = ""}, arena, path, &names);
	return names;
}

static void list_processes(struct process_list *list, struct verdict *verdict)
{
	string_vec names = list_folder(list->arena, "/proc");

	vec_foreach(name, &names) {
		cleanup(arena_free) struct arena scratch = {};
		struct listed_process process = {.pid = (int)strtol(*name, NULL, 10)}, *kept;
		char *text;
		int r = process.pid ? target_read_file((struct target){process.pid, process.pid}, "stat",
		                                       &scratch, &text, NULL)
		                    : -ENOENT;

		if (r < 0 && !target_is_gone(r))
			gap_add(&verdict->arena, &verdict->gaps,
			        (struct gap){GAP_PROCESS, arena_printf(&scratch, "pid %d", process.pid),
			                     strerror(-r), .pid = process.pid, .blind = true});
		if (r < 0 || proc_parse_stat(text, &process.stat) < 0)
			continue;
		kept = arena_copy(list->arena, &process, sizeof(process));
		vec_push(list->arena, &list->all, kept);
		table_set_number(list->arena, &list->by_pid, process.pid, kept);
	}
	vec_foreach(process, &list->all) {
		struct listed_process *parent = table_get_number(&list->by_pid, (*process)->stat.parent);

		if (parent)
			vec_push(list->arena, &parent->children, (*process)->pid);
	}
}

static void choose_with_descendants(struct process_list *list, int pid, struct verdict *verdict)
{
	int_vec queue = {};

	if (!table_get_number(&list->by_pid, pid))
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PROCESS, arena_printf(list->arena, "pid %d", pid),
		                     "there is no such process", "check the number given to --pid", pid,
		                     .blind = true});
	vec_push(list->arena, &queue, pid);
	for (size_t i = 0; i < queue.count; i++) {
		struct listed_process *process = table_get_number(&list->by_pid, queue.items[i]);

		if (!process || process->chosen)
			continue;
		process->chosen = true;
		vec_foreach(child, &process->children)
			vec_push(list->arena, &queue, *child);
	}
}

/* Once the main thread has exited, only the others show the process's memory. */
static struct target live_thread(struct arena *arena, const struct listed_process *process)
{
	string_vec threads = {};

	if (process->stat.state == 'Z')
		threads = list_folder(arena, arena_printf(arena, "/proc/%d/task", process->pid));
	vec_foreach(name, &threads)
		if (strtol(*name, NULL, 10) != process->pid)
			return (struct target){process->pid, (int)strtol(*name, NULL, 10)};
	return (struct target){process->pid, process->pid};
}

static struct proc_cgroup read_cgroup(struct arena *arena, struct target target)
{
	char *text;

	return target_read_file(target, "cgroup", arena, &text, NULL) < 0 ? (struct proc_cgroup){}
	                                                                  : proc_parse_cgroup(arena, text);
}

static struct chain_node describe(struct arena *arena, struct target target,
                                  const struct listed_process *process)
{
	struct proc_cgroup cgroup = read_cgroup(arena, target);
	struct chain_node shown = {NODE_PROCESS,
	                           arena_printf(arena, "pid %d", target.pid),
	                           .pid = target.pid,
	                           .ns_pid = target.pid,
	                           .cgroup = cgroup.path,
	                           .container_id = cgroup.container_id,
	                           .pod_uid = cgroup.pod_uid,
	                           .unit = cgroup.unit};
	const char *numbers;
	char *status, *end;

	if (target_read_link(target, "exe", arena, &shown.exe) < 0)
		shown.exe = arena_strdup(arena, process->stat.comm);
	if (text_ends(shown.exe, " (deleted)"))
		shown.exe = arena_strndup(arena, shown.exe, strlen(shown.exe) - strlen(" (deleted)"));
	if (target_read_file(target, "status", arena, &status, NULL) == 0 &&
	    (numbers = proc_field(status, "NSpid:")))
		for (long number; (number = strtol(numbers, &end, 10)) > 0; numbers = end)
			shown.ns_pid = (int)number;
	return shown;
}

static void examine(struct audit_report *report, struct module_cache *cache, struct target target,
                    const struct listed_process *process)
{
	struct verdict *verdict = report->verdict;
	struct malloc_exposure exposure = {};
	const char *problem = NULL;
	int r = malloc_exposure_read(cache, target, &exposure, &problem);

	verdict->processes += r >= 0;
	if (r > 0) {
		exposure.process = describe(&verdict->arena, target, process);
		audit_report_malloc(report, &exposure);
	} else if ((r == -EACCES || r == -EPERM) && geteuid() != 0) {
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PRIVILEGES, "processes of other users",
		                     "their memory cannot be read",
		                     "run as root, or give --root to read only files", .blind = true});
	} else if (r < 0 && !target_is_gone(r)) {
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){problem ? GAP_LIBC : GAP_PROCESS,
		                     arena_printf(&verdict->arena, "pid %d", target.pid),
		                     arena_printf(&verdict->arena, "ptmalloc's state cannot be read: %s",
		                                  problem ?: strerror(-r)),
		                     .pid = target.pid, .blind = true});
	}
}

void audit_processes(struct audit_report *report, const struct settings *settings, nsec_t deadline)
{
	cleanup(arena_free) struct arena scratch = {};
	struct verdict *verdict = report->verdict;
	struct module_cache cache = {.arena = &verdict->arena};
	struct process_list list = {.arena = &scratch};
	bool everything = !settings_are_scoped(settings);
	const struct gap *no_procfs = procfs_gap();
	struct stat status;

	if (no_procfs) {
		gap_add(&verdict->arena, &verdict->gaps, *no_procfs);
		return;
	}
	if (everything && stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != HOST_PID_NAMESPACE)
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PID_NAMESPACE, "the host's processes",
		                     "they are outside this PID namespace",
		                     "run in the host's PID namespace, or give --pid", .blind = true});
	list_processes(&list, verdict);
	vec_foreach(pid, &settings->pids)
		choose_with_descendants(&list, *pid, verdict);
	vec_foreach(item, &list.all) {
		const struct listed_process *process = *item;
		struct target target = live_thread(&scratch, process);

		if (audit_is_out_of_time(verdict, deadline))
			break;
		if (process->stat.flags & KERNEL_THREAD_FLAG)
			continue;
		if (everything || process->chosen ||
		    (settings->units.count &&
		     strings_contain(&settings->units, read_cgroup(&scratch, target).unit)))
			examine(report, &cache, target, process);
	}
}
