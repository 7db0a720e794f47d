/* Picks the processes in scope, and looks at each for the malloc race. */
#include "audit/audit.h"
#include "audit/processes/malloc_exposure.h"
#include "collect/fact_reader.h"
#include "collect/look.h"
#include "target/live/live.h"
#include "target/live/procfs.h"

static void add_gap(struct verdict *verdict, int pid, const char *detail, const char *remedy)
{
	gap_add(&verdict->arena, &verdict->gaps,
	        (struct gap){GAP_PROCESS, arena_printf(&verdict->arena, "pid %d", pid), detail, remedy, pid,
	                     .blind = true});
}

/* A process whose system calls cannot be read is listed all the same, and `audit` does not need those. */
static void list_processes(const struct target_backend *backend, struct task_list *tasks,
                           struct snapshot *snapshot, struct verdict *verdict)
{
	int r = backend->list_threads(backend, tasks);

	look_merge(snapshot, backend->arch, tasks, LOOK_FIRST);
	if (r < 0)
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PROCESS, "/proc", strerror(-r), gap_remedy(r), .blind = true});
	vec_foreach(unreadable, &tasks->unreadable)
		if (!snapshot_find_process(snapshot, unreadable->pid))
			add_gap(verdict, unreadable->pid, strerror(-unreadable->error), NULL);
}

static void choose_pids(struct snapshot *snapshot, const int_vec *pids, struct verdict *verdict)
{
	vec_foreach(pid, pids) {
		struct process *process = snapshot_find_process(snapshot, *pid);

		if (process)
			process->in_scope = true;
		else if (!snapshot_find_kernel_thread(snapshot, *pid))
			add_gap(verdict, *pid, "there is no such process", "check the number given to --pid");
	}
	snapshot_spread_scope(snapshot, 0);
}

static const struct identity *identity_of(struct process_reader *reader)
{
	fact_read(reader, &(struct need){.kind = NEED_IDENTITY});
	return &reader->process->identity;
}

static struct chain_node describe(struct arena *arena, struct process_reader *reader)
{
	const struct identity *identity = identity_of(reader);
	const struct process *process = reader->process;

	return (struct chain_node){NODE_PROCESS,
	                           arena_printf(arena, "pid %d", process->pid),
	                           .pid = process->pid,
	                           .ns_pid = process->ns_pid ?: process->pid,
	                           .exe = arena_strdup(arena, identity->exe ?: process->name),
	                           .cgroup = arena_strdup(arena, identity->cgroup),
	                           .container_id = arena_strdup(arena, identity->container_id),
	                           .container_name = arena_strdup(arena, identity->container_name),
	                           .pod_uid = arena_strdup(arena, identity->pod_uid),
	                           .pod_name = arena_strdup(arena, identity->pod_name),
	                           .pod_namespace = arena_strdup(arena, identity->pod_namespace),
	                           .unit = arena_strdup(arena, identity->unit)};
}

static void examine(struct audit_report *report, struct module_cache *cache, struct process_reader *reader)
{
	int pid = reader->process->pid;
	struct verdict *verdict = report->verdict;
	struct malloc_exposure exposure = {};
	const char *problem = NULL;
	int r = malloc_exposure_read(cache, &reader->target, &exposure, &problem);

	verdict->processes += r >= 0;
	if (r > 0) {
		exposure.process = describe(&verdict->arena, reader);
		audit_report_malloc(report, &exposure);
	} else if ((r == -EACCES || r == -EPERM) && geteuid() != 0) {
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PRIVILEGES, "processes of other users",
		                     "their memory cannot be read",
		                     "run as root, or give --root to read only files", .blind = true});
	} else if (r < 0 && !target_is_gone(r)) {
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){problem ? GAP_LIBC : GAP_PROCESS,
		                     arena_printf(&verdict->arena, "pid %d", pid),
		                     arena_printf(&verdict->arena, "ptmalloc's state cannot be read: %s",
		                                  problem ?: strerror(-r)),
		                     .pid = pid, .blind = true});
	}
}

void audit_processes(struct audit_report *report, const struct settings *settings, nsec_t deadline)
{
	cleanup(task_list_free) struct task_list tasks = {};
	cleanup(snapshot_free) struct snapshot snapshot = {};
	struct collector collector = {.backend = live_backend()};
	struct verdict *verdict = report->verdict;
	struct module_cache cache = {.arena = &verdict->arena};
	bool everything = !settings_are_scoped(settings);
	const struct gap *no_procfs = procfs_gap();

	if (no_procfs) {
		gap_add(&verdict->arena, &verdict->gaps, *no_procfs);
		return;
	}
	if (everything && !procfs_in_host_pid_namespace())
		gap_add(&verdict->arena, &verdict->gaps,
		        (struct gap){GAP_PID_NAMESPACE, "the host's processes",
		                     "they are outside this PID namespace",
		                     "run in the host's PID namespace, or give --pid", .blind = true});
	list_processes(collector.backend, &tasks, &snapshot, verdict);
	choose_pids(&snapshot, &settings->pids, verdict);
	vec_foreach(process, &snapshot.processes) {
		cleanup(process_reader_close) struct process_reader reader =
			process_reader_open(&collector, process);

		if (audit_is_out_of_time(verdict, deadline))
			break;
		if (everything || process->in_scope ||
		    (settings->units.count && strings_contain(&settings->units, identity_of(&reader)->unit)))
			examine(report, &cache, &reader);
	}
}
