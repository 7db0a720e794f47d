#include "engine/scan/visibility.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "probe/loader.h"
#include "target/live/procfs.h"

bool visibility_is_privileged(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return geteuid() == 0 ||
	       (syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

int visibility_require_privileges(void)
{
	if (visibility_is_privileged())
		return 0;
	return log_error(EPERM, "reading other processes takes root: run it with sudo. `run`, `report` and "
	                        "`audit --root` need no privileges");
}

static void add_unreadable(struct scanner *scanner, struct arena *arena, const struct unreadable *unreadable)
{
	const struct process *process = snapshot_find_process(&scanner->snapshot, unreadable->pid);
	bool is_refused = unreadable->error == -EACCES || unreadable->error == -EPERM;

	if (scanner->snapshot.scoped && process && !process->in_scope)
		return;
	/* With hidepid, /proc refuses even to say whose child another user's process is. */
	if (!process && is_refused && scanner->settings->needs_no_root)
		return;
	scanner_add_gap(scanner, (struct gap){is_refused ? GAP_PRIVILEGES : GAP_PROCESS,
	                                      arena_printf(arena, "pid %d", unreadable->pid),
	                                      arena_printf(arena, "its threads' waits cannot be read: %s",
	                                                   strerror(-unreadable->error)),
	                                      is_refused ? "run as root on the host, or with CAP_SYS_PTRACE"
	                                                 : gap_remedy(unreadable->error),
	                                      unreadable->pid, .blind = true});
}

void visibility_assess(struct scanner *scanner)
{
	int look_result = scanner->look_error;
	cleanup(arena_free) struct arena arena = {};
	struct snapshot *snapshot = &scanner->snapshot;
	bool on_host = procfs_in_host_pid_namespace();

	snapshot->has_bpf = scanner->iterator;
	snapshot->pid_namespace = on_host ? 0 : loader_pid_namespace().inode;
	snapshot->sees_all_processes = on_host && !look_result && !scanner->tasks.unreadable.count;
	if (!scanner->iterator)
		scanner_add_gap(
			scanner,
			(struct gap){GAP_BPF, "BPF",
		                     arena_printf(&arena,
		                                  "it cannot be loaded (%s), so waits are read from "
		                                  "/proc: ages are lower bounds, timers and timelines "
		                                  "are not seen, and stacks may be cut short",
		                                  strerror(-scanner->bpf_error)),
		                     .remedy = loader_remedy(scanner->bpf_error)});
	if (scanner->iterator && !scanner->tasks.has_ages)
		scanner_add_gap(
			scanner,
			(struct gap){
				GAP_BPF, "ages",
				"the kernel does not record when a thread last ran, so ages are lower bounds",
				.remedy = "use a kernel built with CONFIG_SCHED_INFO"});
	if (!on_host && !snapshot->scoped)
		scanner_add_gap(scanner,
		                (struct gap){GAP_PID_NAMESPACE, "the host",
		                             "this is a PID namespace, which hides the processes outside it",
		                             "run it on the host, or with --pid=host or hostPID: true",
		                             .blind = true});
	if (look_result == -E2BIG)
		scanner_add_gap(scanner, (struct gap){GAP_LIMIT, "threads",
		                                      arena_printf(&arena, "only the first %d are examined",
		                                                   MOST_THREADS),
		                                      .blind = true});
	else if (look_result < 0)
		scanner_add_gap(scanner, (struct gap){GAP_PROCESS, "/proc", strerror(-look_result),
		                                      gap_remedy(look_result), .blind = true});
	vec_foreach(unreadable, &scanner->tasks.unreadable)
		add_unreadable(scanner, &arena, unreadable);
}

void visibility_assess_units(struct scanner *scanner)
{
	cleanup(arena_free) struct arena arena = {};
	int error = scanner->scope.unit_error;

	if (error)
		scanner_add_gap(
			scanner,
			(struct gap){GAP_SYSTEMD, "--unit",
		                     arena_printf(&arena,
		                                  "systemd could not be asked for these units (%s), so an "
		                                  "alias or a misspelt name matches nothing",
		                                  strerror(-error)),
		                     gap_remedy(error), .blind = true});
	vec_foreach(process, &scanner->snapshot.processes) {
		bool is_unread = !process->identity.fact.state || process->identity.fact.state == FACT_FAILED;

		error = process->identity.fact.state ? process->identity.fact.error : ETIMEDOUT;
		if (scanner->snapshot.scope_units.count && is_unread && process_live_thread(process))
			scanner_add_gap(scanner,
			                (struct gap){GAP_PROCESS,
			                             arena_printf(&arena, "pid %d", process->pid),
			                             arena_printf(&arena, "its unit cannot be read: %s",
			                                          strerror(error)),
			                             gap_remedy(error), process->pid, .blind = true});
	}
}
