
#include "evidence/schema.h"
#include "base/clock.h"
#include "schema/rows.h"

const char *const fact_state_names[FACT_STATES] = {
	[FACT_UNASKED] = "unasked", [FACT_KNOWN] = "known", [FACT_FAILED] = "failed", [FACT_GONE] = "gone"};

#define OWNER struct origin
static const struct field origin_fields[] = {
	PLAIN(host),
	PLAIN(boot_id, REQUIRED),
	PLAIN(now, REQUIRED),
	PLAIN(wall_offset, SIGNED, .most = LATEST_WALL_TIME),
	{},
};
#undef OWNER

/* A stack's frames are saved in a separate table. */
#define OWNER struct stack
const struct field stack_fields[] = {
	PLAIN(complete),
	{},
};
#undef OWNER

#define OWNER struct job_progress
static const struct field job_progress_fields[] = {
	FACT(fact),
	PLAIN(idle_since),
	PLAIN(idle_for),
	PLAIN(waking_tid),
	PLAIN(rounds),
	PLAIN(restless_pid),
	PLAIN(program, MAY_NAME_HOST),
	PLAIN(program_fails),
	{},
};
#undef OWNER

#define OWNER struct dropped_job
static const struct field dropped_job_fields[] = {
	PLAIN(unit, REQUIRED, MAY_NAME_HOST),
	PLAIN(time),
	PLAINS(cycle, MAY_NAME_HOST),
	{},
};
#undef OWNER

#define OWNER struct drops
static const struct field drops_fields[] = {
	FACT(fact), STRUCTS(jobs, dropped_job_fields), PLAIN(has_no_journal), {}};
#undef OWNER

#define OWNER struct job
static const struct field job_fields[] = {
	PLAIN(id, REQUIRED, KEY, SIGNED),
	PLAIN(unit, REQUIRED, MAY_NAME_HOST),
	PLAIN(type, REQUIRED),
	PLAIN(running),
	PLAIN(moved),
	PLAIN(installed),
	FACT(blockers_fact),
	PLAINS(blockers, SIGNED),
	STRUCT(progress, job_progress_fields),
	{},
};
#undef OWNER

#define OWNER struct ordering
static const struct field ordering_fields[] = {
	PLAIN(other, REQUIRED, MAY_NAME_HOST),
	PLAIN(setting, MAY_NAME_HOST),
	PLAIN(file, MAY_NAME_HOST),
	PLAIN(line),
	PLAIN(is_lifted),
	{},
};
#undef OWNER

#define OWNER struct unit
static const struct field unit_fields[] = {
	PLAIN(name, REQUIRED, MAY_NAME_HOST),
	FACT(fact),
	PLAIN(load_state),
	PLAIN(active_state),
	PLAIN(sub_state),
	PLAIN(fragment, MAY_NAME_HOST),
	PLAINS(drop_ins, MAY_NAME_HOST),
	PLAINS(names, MAY_NAME_HOST),
	PLAINS(requires, MAY_NAME_HOST),
	PLAINS(binds_to, MAY_NAME_HOST),
	PLAINS(part_of, MAY_NAME_HOST),
	PLAINS(on_failure, MAY_NAME_HOST),
	PLAINS(triggered_by, MAY_NAME_HOST),
	PLAINS(triggers, MAY_NAME_HOST),
	PLAINS(upheld_by, MAY_NAME_HOST),
	PLAIN(transient),
	PLAIN(refuses_manual_start),
	PLAIN(refuses_manual_stop),
	PLAIN(state_changed),
	PLAIN(inactive_exited),
	PLAIN(active_entered),
	PLAIN(active_exited),
	PLAIN(condition_checked),
	PLAIN(job_timeout),
	PLAIN(job_running_timeout),
	PLAIN(start_limit_interval),
	PLAIN(start_limit_burst, SIGNED),
	PLAIN(old_start_limit),
	STRUCTS(orderings, ordering_fields),
	PLAIN(type),
	PLAIN(restart),
	PLAIN(result),
	PLAIN(notify_access),
	PLAIN(main_pid),
	PLAIN(control_pid),
	PLAIN(restarts, SIGNED),
	PLAIN(restarts_uncounted),
	PLAIN(main_code),
	PLAIN(main_status, SIGNED),
	PLAIN(failed_command, MAY_NAME_HOST),
	PLAIN(failed_at),
	PLAIN(failed_code),
	PLAIN(failed_status, SIGNED),
	PLAIN(remain_after_exit),
	PLAIN(main_started),
	PLAIN(main_exited),
	PLAIN(last_run),
	PLAIN(start_timeout),
	PLAIN(stop_timeout),
	PLAIN(restart_delay),
	PLAIN(runtime_limit),
	PLAIN(watchdog),
	PLAIN(watchdog_fed),
	PLAIN(kill_signal),
	PLAIN(restart_kill_signal),
	PLAIN(final_kill_signal),
	PLAIN(sends_sigkill),
	PLAIN(kill_mode),
	PLAIN(stop_failure_mode),
	FACT(log_fact),
	PLAINS(log),
	PLAIN(logged_code),
	PLAIN(logged_status),
	PLAINS(listens, MAY_NAME_HOST),
	PLAIN(recurs),
	PLAIN(period),
	PLAIN(last_triggered),
	{},
};
#undef OWNER

#define OWNER struct manager
static const struct field manager_fields[] = {
	PLAIN(pid),
	PLAIN(uid, SIGNED),
	PLAIN(is_user),
	RENAMED(last_error, "trouble"),
	FACT(jobs_fact),
	STRUCTS(jobs, job_fields),
	FACT(survey_fact),
	PLAINS(suspects, MAY_NAME_HOST),
	STRUCT(drops, drops_fields),
	STRUCTS(units, unit_fields),
	{},
};
#undef OWNER

#define OWNER struct gap
static const struct field gap_fields[] = {
	ENUM(reason, gap_reason_names, REQUIRED),
	PLAIN(subject, REQUIRED, MAY_NAME_HOST),
	PLAIN(detail, REQUIRED, MAY_NAME_HOST),
	PLAIN(remedy, MAY_NAME_HOST),
	PLAIN(pid),
	PLAIN(count),
	PLAIN(blind),
	{},
};
#undef OWNER

#define OWNER struct alias
static const struct field alias_fields[] = {
	PLAIN(derived_id, REQUIRED), PLAIN(id, REQUIRED), PLAIN(fingerprint, REQUIRED), PLAIN(site), {},
};
#undef OWNER

#define OWNER struct snapshot
const struct field snapshot_fields[] = {
	STRUCT(origin, origin_fields),
	PLAIN(revision),
	PLAIN(arch),
	PLAIN(suspended, SIGNED),
	PLAIN(min_age),
	PLAIN(settle),
	PLAIN(explains),
	PLAIN(asked),
	PLAIN(observe),
	PLAIN(job_window),
	PLAIN(own_pid),
	PLAIN(is_core),
	PLAIN(scoped),
	PLAIN(scope_has_systemd),
	PLAINS(scope_units, MAY_NAME_HOST),
	RENAMED(has_bpf, "sees_timers"),
	PLAIN(pid_namespace),
	PLAIN(sees_all_processes),
	PLAIN(expects_refusals),
	PLAIN(omits_unsearched),
	PLAIN(processes_in_scope),
	PLAIN(threads_in_scope),
	PLAIN(blocked_in_scope),
	STRUCTS(processes, process_fields),
	STRUCTS(kernel_threads, thread_fields),
	STRUCT(kernel, kernel_view_fields),
	STRUCTS(managers, manager_fields),
	STRUCTS(history, event_fields),
	STRUCTS(gaps, gap_fields),
	STRUCTS(aliases, alias_fields),
	{},
};
#undef OWNER
