/* Reads a unit's properties over D-Bus. */
#include "base/text.h"
#include "systemd/manager_query.h"
#include "systemd/unit_time.h"

#define COMMAND_FIELDS "sasbttttuii"

struct property {
	const char *name;
	const char *signature;
	size_t offset;
};

#define PROPERTY(name, signature, field)                      \
	{                                                     \
		name, signature, offsetof(struct unit, field) \
	}

static const struct property properties[] = {
	PROPERTY("Id", "s", id),
	PROPERTY("LoadState", "s", load_state),
	PROPERTY("ActiveState", "s", active_state),
	PROPERTY("SubState", "s", sub_state),
	PROPERTY("FragmentPath", "s", fragment),
	PROPERTY("DropInPaths", "as", drop_ins),
	PROPERTY("Names", "as", names),
	PROPERTY("Requires", "as", requires),
	PROPERTY("BindsTo", "as", binds_to),
	PROPERTY("PartOf", "as", part_of),
	PROPERTY("OnFailure", "as", on_failure),
	PROPERTY("Requisite", "as", requires),
	PROPERTY("TriggeredBy", "as", triggered_by),
	PROPERTY("Triggers", "as", triggers),
	PROPERTY("UpheldBy", "as", upheld_by),
	PROPERTY("Transient", "b", transient),
	PROPERTY("RefuseManualStart", "b", refuses_manual_start),
	PROPERTY("RefuseManualStop", "b", refuses_manual_stop),
	PROPERTY("StateChangeTimestampMonotonic", "t", state_changed),
	PROPERTY("InactiveExitTimestampMonotonic", "t", inactive_exited),
	PROPERTY("InactiveEnterTimestampMonotonic", "t", inactive_entered),
	PROPERTY("ActiveEnterTimestampMonotonic", "t", active_entered),
	PROPERTY("ActiveExitTimestampMonotonic", "t", active_exited),
	PROPERTY("ConditionTimestampMonotonic", "t", condition_checked),
	PROPERTY("JobTimeoutUSec", "t", job_timeout),
	PROPERTY("JobRunningTimeoutUSec", "t", job_running_timeout),
	PROPERTY("StartLimitIntervalUSec", "t", start_limit_interval),
	PROPERTY("StartLimitInterval", "t", start_limit_interval),
	PROPERTY("StartLimitBurst", "u", start_limit_burst),
	PROPERTY("Type", "s", type),
	PROPERTY("Restart", "s", restart),
	PROPERTY("Result", "s", result),
	PROPERTY("NotifyAccess", "s", notify_access),
	PROPERTY("MainPID", "u", main_pid),
	PROPERTY("ControlPID", "u", control_pid),
	PROPERTY("NRestarts", "u", restarts),
	PROPERTY("ExecMainCode", "i", main_code),
	PROPERTY("ExecMainStatus", "i", main_status),
	PROPERTY("RemainAfterExit", "b", remain_after_exit),
	PROPERTY("ExecMainStartTimestampMonotonic", "t", main_started),
	PROPERTY("ExecMainExitTimestampMonotonic", "t", main_exited),
	PROPERTY("TimeoutStartUSec", "t", start_timeout),
	PROPERTY("TimeoutUSec", "t", start_timeout),
	PROPERTY("TimeoutStopUSec", "t", stop_timeout),
	PROPERTY("RestartUSec", "t", restart_delay),
	PROPERTY("RuntimeMaxUSec", "t", runtime_limit),
	PROPERTY("WatchdogUSec", "t", watchdog),
	PROPERTY("WatchdogTimestampMonotonic", "t", watchdog_fed),
	PROPERTY("KillSignal", "i", kill_signal),
	PROPERTY("RestartKillSignal", "i", restart_kill_signal),
	PROPERTY("FinalKillSignal", "i", final_kill_signal),
	PROPERTY("SendSIGKILL", "b", sends_sigkill),
	PROPERTY("KillMode", "s", kill_mode),
	PROPERTY("TimeoutStopFailureMode", "s", stop_failure_mode),
	PROPERTY("LastTriggerUSecMonotonic", "t", last_triggered),
};

/* systemd's "infinity" becomes 0, which means no limit. */
static nsec_t from_microseconds(uint64_t time)
{
	return time > (uint64_t)(100 * 365 * DAY / USEC) ? 0 : (nsec_t)time * USEC;
}

static int read_strings(sd_bus_message *message, struct arena *arena, string_vec *strings)
{
	int r = sd_bus_message_enter_container(message, 'a', "s");
	const char *text;

	while (r >= 0 && (r = sd_bus_message_read(message, "s", &text)) > 0)
		vec_push(arena, strings, arena_strdup(arena, text));
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

static int read_plain(sd_bus_message *message, struct unit *unit, const struct property *property)
{
	void *field = (char *)unit + property->offset;
	union {
		const char *text;
		uint64_t time;
		int number;
	} value = {};
	int r;

	if (*property->signature == 'a')
		return read_strings(message, &unit->arena, field);
	r = sd_bus_message_read_basic(message, *property->signature, &value);
	if (*property->signature == 's')
		*(const char **)field = arena_strdup(&unit->arena, value.text);
	else if (*property->signature == 't')
		*(nsec_t *)field = from_microseconds(value.time);
	else if (*property->signature == 'b')
		*(bool *)field = value.number;
	else
		*(int *)field = MAX(value.number, 0);
	return r;
}

static void note_period(struct unit *unit, nsec_t period)
{
	unit->recurs = true;
	if (period && (!unit->period || period < unit->period))
		unit->period = period;
}

static int read_entry(sd_bus_message *message, struct unit *unit, const char *fields)
{
	const char *kind, *text;
	uint64_t value, next;
	int r;

	if (text_is(fields, "(ss)")) {
		r = sd_bus_message_read(message, fields, &kind, &text);
		if (r > 0)
			vec_push(&unit->arena, &unit->listens, arena_strdup(&unit->arena, text));
	} else if (text_is(fields, "(stt)")) {
		r = sd_bus_message_read(message, fields, &kind, &value, &next);
		if (r > 0 && text_after(kind, "OnUnit"))
			note_period(unit, from_microseconds(value));
	} else {
		r = sd_bus_message_read(message, fields, &kind, &text, &next);
		/* A calendar event that names its year stops firing by design, so it does not
		 * count as recurring. */
		if (r > 0 && strstr(text, "*-") && (*text < '0' || *text > '9'))
			note_period(unit, calendar_period(text));
	}
	return r;
}

static int read_entries(sd_bus_message *message, struct unit *unit, const char *fields)
{
	int r = sd_bus_message_enter_container(message, 'a', fields);

	while (r > 0)
		r = read_entry(message, unit, fields);
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

/* Keeps the command that has failed last, unless its failure is ignored. */
static int read_commands(sd_bus_message *message, struct unit *unit, const char *setting)
{
	int r = sd_bus_message_enter_container(message, 'a', "(" COMMAND_FIELDS ")");

	while (r >= 0 && (r = sd_bus_message_enter_container(message, 'r', COMMAND_FIELDS)) > 0) {
		int may_fail = 0, code = 0, status = 0;
		uint64_t exited = 0, ignored;
		const char *path = NULL;
		uint32_t pid;

		r = sd_bus_message_read(message, "s", &path);
		if (r >= 0)
			r = sd_bus_message_skip(message, "as");
		if (r >= 0)
			r = sd_bus_message_read(message, "bttttuii", &may_fail, &ignored, &ignored, &ignored,
			                        &exited, &pid, &code, &status);
		if (r >= 0 && code > 0 && status && !may_fail &&
		    from_microseconds(exited) > unit->failed_at) {
			unit->failed_command = arena_printf(&unit->arena, "%s=%s", setting, path);
			unit->failed_code = code;
			unit->failed_status = status;
			unit->failed_at = from_microseconds(exited);
		}
		r = r < 0 ? r : sd_bus_message_exit_container(message);
	}
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

static int read_value(sd_bus_message *message, struct unit *unit, const char *name, const char *signature)
{
	unit->restarts_uncounted &= !text_is(name, "NRestarts");
	unit->old_start_limit &= !text_is(name, "StartLimitIntervalUSec");
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++)
		if (text_is(name, properties[i].name) && text_is(signature, properties[i].signature))
			return read_plain(message, unit, &properties[i]);
	if (text_in(name, "Listen", "TimersMonotonic", "TimersCalendar") &&
	    text_in(signature, "a(ss)", "a(stt)", "a(sst)"))
		return read_entries(message, unit, signature + 1);
	if (text_in(name, "ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost") &&
	    text_is(signature, "a(" COMMAND_FIELDS ")"))
		return read_commands(message, unit, name);
	return sd_bus_message_skip(message, signature);
}

static int read_property(sd_bus_message *message, struct unit *unit)
{
	const char *name, *signature = NULL;
	int r = sd_bus_message_read(message, "s", &name);

	if (r >= 0)
		r = sd_bus_message_peek_type(message, NULL, &signature);
	if (r >= 0)
		r = sd_bus_message_enter_container(message, 'v', signature);
	if (r >= 0)
		r = read_value(message, unit, name, signature);
	if (r >= 0)
		r = sd_bus_message_exit_container(message);
	return r < 0 ? r : sd_bus_message_exit_container(message);
}

static int read_unit(sd_bus *bus, const char *finder, struct unit *unit)
{
	cleanup(sd_bus_message_unrefp) sd_bus_message *found = NULL, *reply = NULL;
	int r = bus_call_manager(bus, finder, &found, "s", unit->name);
	const char *path;

	if (r >= 0)
		r = sd_bus_message_read(found, "o", &path);
	if (r >= 0)
		r = sd_bus_call_method(bus, NULL, path, "org.freedesktop.DBus.Properties", "GetAll", NULL,
		                       &reply, "s", "");
	if (r >= 0)
		r = sd_bus_message_enter_container(reply, 'a', "{sv}");
	unit->restarts_uncounted = text_ends(unit->name, ".service");
	unit->old_start_limit = true;
	while (r >= 0 && (r = sd_bus_message_enter_container(reply, 'e', "sv")) > 0)
		r = read_property(reply, unit);
	vec_foreach(bound, &unit->binds_to)
		vec_push(&unit->arena, &unit->requires, *bound);
	/* Before systemd 229 there is no StateChangeTimestamp: only changes of the
	 * active state have a time. */
	if (!unit->state_changed)
		unit->state_changed = MAX(MAX(unit->inactive_exited, unit->active_entered),
		                          MAX(unit->active_exited, unit->inactive_entered));
	if (unit->main_exited > unit->main_started && unit->main_started)
		unit->last_run = unit->main_exited - unit->main_started;
	return r;
}

int unit_read(sd_bus *bus, struct unit *unit)
{
	return read_unit(bus, "GetUnit", unit);
}

int unit_read_list(sd_bus *bus, const char *unit, const char *property, struct arena *arena, string_vec *ret)
{
	cleanup(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	cleanup(freep) char *path = NULL;
	int r = sd_bus_path_encode(SYSTEMD_PATH "/unit", unit, &path);

	if (r >= 0)
		r = sd_bus_get_property(bus, NULL, path, SYSTEMD_INTERFACE ".Unit", property, NULL, &reply,
		                        "as");
	return r < 0 ? r : read_strings(reply, arena, ret);
}

int unit_resolve(sd_bus *bus, struct arena *arena, const char *name, const char **ret)
{
	struct unit unit = {.name = name};
	int r = read_unit(bus, "LoadUnit", &unit);

	if (r >= 0 &&
	    (!unit.id || (text_is(unit.load_state, "not-found") && text_is(unit.active_state, "inactive"))))
		r = -ENOENT;
	if (r >= 0)
		*ret = arena_strdup(arena, unit.id);
	unit_forget(&unit);
	return r;
}
