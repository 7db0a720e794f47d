#include "engine/scan/scope.h"

#include "base/log.h"
#include "base/text.h"
#include "systemd/manager_query.h"

static int take_units(struct scope *scope, struct snapshot *snapshot, const string_vec *names)
{
	struct arena *arena = &snapshot->managers_arena;
	cleanup(sd_bus_close_unrefp) sd_bus *bus = NULL;

	scope->unit_error = bus_connect_system(&bus);
	vec_foreach(name, names) {
		const char *real = *name;
		int r = scope->unit_error ? 0 : unit_resolve(bus, arena, *name, &real);

		if (r == -ENOENT || r == -EINVAL)
			return log_error(r, "there is no unit %s: see `systemctl list-units --all`", *name);
		scope->unit_error = scope->unit_error ?: MIN(r, 0);
		vec_push(arena, &snapshot->scope_units, real);
	}
	return 0;
}

int scope_open(struct scope *scope, struct snapshot *snapshot, const struct settings *settings)
{
	bool has_systemd = systemd_is_running();

	if (settings->units.count && !has_systemd)
		return log_error(ENOENT, "--unit needs systemd, which is not PID 1 here: use --pid");
	snapshot->scoped = settings_are_scoped(settings);
	snapshot->scope_has_systemd = has_systemd && (!snapshot->scoped || settings->units.count);
	if (has_systemd)
		vec_push(&snapshot->managers_arena, &snapshot->managers, (struct manager){.pid = 1});
	return settings->units.count ? take_units(scope, snapshot, &settings->units) : 0;
}

/* A thread's id stands for its process, as it does for ps and gdb. */
static struct process *find_by_any_id(const struct snapshot *snapshot, int id)
{
	vec_foreach(process, &snapshot->processes)
		if (process->pid == id || process_find_thread(process, id))
			return process;
	return NULL;
}

static bool was_missed(const struct task_list *tasks, int look_error, int pid)
{
	vec_foreach(unreadable, &tasks->unreadable)
		if (unreadable->pid == pid)
			return true;
	return look_error;
}

void scope_note_missed(struct scope *scope, const struct snapshot *snapshot, const struct task_list *tasks,
                       int look_error)
{
	vec_foreach(process, &snapshot->processes)
		if (snapshot->scoped && process->in_scope && was_missed(tasks, look_error, process->pid))
			vec_push(&scope->arena, &scope->missed,
			         (struct missed_process){process->pid, process->start});
}

void scope_regain_missed(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                         int look_error)
{
	size_t kept = 0;

	vec_foreach(missed, &scope->missed) {
		struct process *process = missed->start ? snapshot_find_process(snapshot, missed->pid)
		                                        : find_by_any_id(snapshot, missed->pid);

		if (process)
			process->in_scope |= !missed->start || missed->start == process->start;
		else if (was_missed(tasks, look_error, missed->pid))
			scope->missed.items[kept++] = *missed;
	}
	scope->missed.count = kept;
}

int scope_take_pids(struct scope *scope, struct snapshot *snapshot, const struct task_list *tasks,
                    const struct settings *settings, int look_error)
{
	vec_foreach(pid, &settings->pids) {
		struct process *process = find_by_any_id(snapshot, *pid);

		/* The look could not read this pid, and its own gap says why. Try again at the next look. */
		if (!process && was_missed(tasks, look_error, *pid)) {
			vec_push(&scope->arena, &scope->missed, (struct missed_process){.pid = *pid});
			continue;
		}
		if (!process)
			return log_error(
				ESRCH,
				"there is no process %d here, or it is a kernel thread: see `ps -e`. "
				"For one in a container, give its pid on the host",
				*pid);
		process->in_scope = true;
	}
	return 0;
}

static bool cgroup_is_under(const char *cgroup, const char *unit)
{
	size_t length = strlen(unit);

	for (const char *slash = cgroup ? strchr(cgroup, '/') : NULL; slash; slash = strchr(slash + 1, '/'))
		if (strncmp(slash + 1, unit, length) == 0 && slash[1 + length] == '/')
			return true;
	return false;
}

bool scope_has_member(const struct snapshot *snapshot, const struct identity *identity)
{
	vec_foreach(unit, &snapshot->scope_units)
		if (text_is(identity->unit, *unit) ||
		    (text_ends(*unit, ".slice") && cgroup_is_under(identity->cgroup, *unit)))
			return true;
	return false;
}

static bool is_stranger(const struct settings *settings, const struct process *process)
{
	vec_foreach(pid, &settings->strangers)
		if (*pid == process->pid)
			return true;
	return false;
}

static int count_blocked(const struct process *process)
{
	int count = 0;

	vec_foreach(thread, &process->threads)
		count += thread->state == THREAD_STOPPED ||
		         (thread->state == THREAD_ASLEEP && !wait_will_time_out(&thread->wait));
	return count;
}

void scope_count(struct snapshot *snapshot)
{
	snapshot->processes_in_scope = snapshot->threads_in_scope = snapshot->blocked_in_scope = 0;
	vec_foreach(process, &snapshot->processes) {
		snapshot->processes_in_scope += process->in_scope;
		snapshot->threads_in_scope += process->in_scope ? (int)process->threads.count : 0;
		snapshot->blocked_in_scope += process->in_scope ? count_blocked(process) : 0;
	}
}

void scope_mark(struct snapshot *snapshot, const struct settings *settings)
{
	int own_pid = getpid();

	vec_foreach(process, &snapshot->processes)
		process->in_scope |= !snapshot->scoped || scope_has_member(snapshot, &process->identity);
	if (settings->pids.count || settings->own_children || (snapshot->scoped && snapshot->asked))
		snapshot_spread_scope(snapshot, settings->own_children ? own_pid : 0);
	vec_foreach(process, &snapshot->processes)
		process->in_scope &= process->pid != own_pid && !is_stranger(settings, process);
	scope_count(snapshot);
}

need_vec scope_needs(const struct snapshot *snapshot, struct arena *arena)
{
	need_vec needs = {};

	vec_foreach(process, &snapshot->processes)
		if (snapshot->scope_units.count && !process->identity.fact.state &&
		    process_live_thread(process))
			vec_push(arena, &needs, (struct need){NEED_IDENTITY, .pid = process->pid});
	return needs;
}
