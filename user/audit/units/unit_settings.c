#include "audit/units/unit_settings.h"

#include <ctype.h>
#include <strings.h>

#include "base/duration.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"
#include "systemd/unit_time.h"

static bool setting_is(const struct setting *setting, const char *section, const char *key)
{
	return text_is(setting->key, key) && text_is(setting->section, section);
}

const char *settings_value(const setting_vec *settings, const char *section, const char *key)
{
	const char *value = NULL;

	vec_foreach(setting, settings)
		if (setting_is(setting, section, key))
			value = setting->value;
	return value;
}

bool settings_flag(const setting_vec *settings, const char *section, const char *key, bool fallback)
{
	static const char *const words[] = {"0",     "1",    "no", "yes", "n",   "y",
	                                    "false", "true", "f",  "t",   "off", "on"};

	vec_foreach(setting, settings)
		for (size_t i = 0; i < ARRAY_SIZE(words) && setting_is(setting, section, key); i++)
			if (strcasecmp(setting->value, words[i]) == 0)
				fallback = i % 2;
	return fallback;
}

const char *unit_own_section(struct arena *arena, const char *name)
{
	char *section = arena_strdup(arena, unit_name_type(name));

	section[0] = (char)toupper(section[0]);
	return section;
}

/* The last valid duration under either of two keys, or the fallback. */
static nsec_t span(const setting_vec *settings, const char *section, const char *key, const char *other_key,
                   nsec_t fallback)
{
	vec_foreach(setting, settings)
		if (setting_is(setting, section, key) ||
		    (other_key && setting_is(setting, section, other_key)))
			duration_parse(setting->value, IN_UNIT_FILE, &fallback);
	return fallback;
}

static nsec_t or_none(nsec_t timeout)
{
	return timeout == DURATION_INFINITE ? 0 : timeout;
}

setting_vec settings_list(struct arena *arena, const setting_vec *settings, const char *section,
                          const char *key)
{
	setting_vec kept = {};

	vec_foreach(setting, settings) {
		if (!setting_is(setting, section, key))
			continue;
		if (*setting->value)
			vec_push(arena, &kept, *setting);
		else
			kept.count = 0;
	}
	return kept;
}

const char *settings_service_type(struct arena *arena, const setting_vec *settings)
{
	const char *type = settings_value(settings, "Service", "BusName")                 ? "dbus"
	                   : settings_list(arena, settings, "Service", "ExecStart").count ? "simple"
	                                                                                  : "oneshot";

	vec_foreach(setting, settings)
		if (setting_is(setting, "Service", "Type") &&
		    text_in(setting->value, "simple", "exec", "idle", "forking", "oneshot", "dbus", "notify",
		            "notify-reload"))
			type = setting->value;
	return type;
}

static void add_commands(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                         const char *key, struct exec_line model)
{
	setting_vec lines = settings_list(arena, settings, unit_own_section(arena, unit->name), key);

	vec_foreach(line, &lines) {
		model.key = key;
		model.value = line->value;
		model.place = line->place;
		vec_push(arena, &unit->commands, model);
	}
}

static void read_service_commands(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                                  const struct manager_defaults *manager)
{
	const char *type = settings_service_type(arena, settings);
	bool oneshot = text_is(type, "oneshot");
	nsec_t usual_start = oneshot ? 0 : manager->start_timeout;
	nsec_t usual_stop = manager->stop_timeout;
	struct exec_line start = {
		.holds = HOLDS_START,
		.timeout_key = "TimeoutStartSec",
		.timeout = or_none(span(settings, "Service", "TimeoutStartSec", "TimeoutSec", usual_start))};
	struct exec_line stop = {
		.holds = HOLDS_STOP,
		.timeout_key = "TimeoutStopSec",
		.timeout = or_none(span(settings, "Service", "TimeoutStopSec", "TimeoutSec", usual_stop))};
	struct exec_line main = start, reload = start;

	unit->stays_active = !oneshot || settings_flag(settings, "Service", "RemainAfterExit", false);
	unit->notifies = text_in(type, "notify", "notify-reload", "dbus");
	unit->has_reload = text_is(type, "notify-reload") ||
	                   settings_list(arena, settings, "Service", "ExecReload").count;
	reload.holds = HOLDS_RELOAD;
	if (text_in(type, "simple", "exec", "idle"))
		main.holds = HOLDS_NOTHING;
	/* A oneshot without RemainAfterExit= goes straight on to stop, and only then is
	 * its start job done. */
	if (!unit->stays_active)
		stop.holds = HOLDS_START;
	add_commands(arena, unit, settings, "ExecCondition", start);
	add_commands(arena, unit, settings, "ExecStartPre", start);
	add_commands(arena, unit, settings, "ExecStart", main);
	add_commands(arena, unit, settings, "ExecStartPost", start);
	if (unit->stays_active)
		add_commands(arena, unit, settings, "ExecReload", reload);
	add_commands(arena, unit, settings, "ExecStop", stop);
	add_commands(arena, unit, settings, "ExecStopPost", stop);
}

static void read_socket_commands(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                                 const struct manager_defaults *manager)
{
	nsec_t usual = manager->start_timeout;
	struct exec_line line = {.holds = HOLDS_START,
	                         .timeout_key = "TimeoutSec",
	                         .timeout = or_none(span(settings, "Socket", "TimeoutSec", NULL, usual))};

	add_commands(arena, unit, settings, "ExecStartPre", line);
	add_commands(arena, unit, settings, "ExecStartPost", line);
	line.holds = HOLDS_STOP;
	add_commands(arena, unit, settings, "ExecStopPre", line);
	add_commands(arena, unit, settings, "ExecStopPost", line);
}

static string_vec environment_of(struct arena *arena, const char *name, const setting_vec *settings,
                                 const char *section, const char *key)
{
	cleanup(arena_free) struct arena scratch = {};
	setting_vec lines = settings_list(&scratch, settings, section, key);
	string_vec assignments = {};

	vec_foreach(line, &lines)
		for (const char *word; (word = unit_file_next_word(&scratch, &line->value));)
			vec_push(arena, &assignments,
			         arena_strdup(arena, unit_specifiers_expand(&scratch, name, word)));
	return assignments;
}

static void read_environment(struct arena *arena, struct audit_unit *unit, const setting_vec *settings)
{
	const char *section = unit_own_section(arena, unit->name);
	const char *directory = settings_value(settings, section, "WorkingDirectory") ?: "/";
	setting_vec files = settings_list(arena, settings, section, "EnvironmentFile");

	unit->environment = environment_of(arena, unit->name, settings, section, "Environment");
	vec_foreach(file, &files)
		vec_push(arena, &unit->environment_files,
		         unit_specifiers_expand(arena, unit->name, file->value));
	unit->directory = unit_specifiers_expand(arena, unit->name, text_after(directory, "-") ?: directory);
}

static void read_count(const char *text, int *ret)
{
	if (text_is_number(text) && strlen(text) < 10)
		*ret = (int)strtol(text, NULL, 10);
}

/* [Service] is the old place of these settings. */
static bool has_action(const setting_vec *settings, const char *key)
{
	bool acts = false;

	vec_foreach(setting, settings)
		if (text_in(setting->section, "Unit", "Service") && text_is(setting->key, key))
			acts = !text_in(setting->value, "none", "");
	return acts;
}

static void read_start_limit(struct audit_unit *unit, const setting_vec *settings,
                             const struct manager_defaults *manager)
{
	unit->restart_delay = span(settings, "Service", "RestartSec", NULL, manager->restart_delay);
	unit->limit_interval = manager->limit_interval;
	unit->limit_burst = manager->limit_burst;
	unit->limit_place = (struct place){unit->file, 1};
	unit->handles_failure =
		has_action(settings, "StartLimitAction") || has_action(settings, "FailureAction");
	vec_foreach(setting, settings) {
		/* [Service] takes only the old spellings: StartLimitIntervalSec= is ignored there. */
		bool either = text_in(setting->section, "Unit", "Service");

		if (setting_is(setting, "Unit", "StartLimitIntervalSec") ||
		    (either && text_is(setting->key, "StartLimitInterval")))
			duration_parse(setting->value, IN_UNIT_FILE, &unit->limit_interval);
		else if (either && text_is(setting->key, "StartLimitBurst"))
			read_count(setting->value, &unit->limit_burst);
		else if (setting_is(setting, "Service", "Restart"))
			unit->restarts_itself =
				text_is(setting->value, "always") || text_after(setting->value, "on-");
		else
			continue;
		unit->limit_place = setting->place;
		/* A unit that uses the old spelling may run on a systemd that knows no other, so the
		 * advice must use it too. */
		unit->old_limit_spelling |= setting_is(setting, "Service", "StartLimitInterval");
	}
}

static void read_period(struct audit_unit *unit, const setting_vec *settings)
{
	vec_foreach(setting, settings) {
		nsec_t period = 0;

		if (!text_is(setting->section, "Timer") || !text_after(setting->key, "On"))
			continue;
		if (!*setting->value)
			unit->period = 0;
		else if (text_is(setting->key, "OnCalendar"))
			period = calendar_period(setting->value);
		else if (text_in(setting->key, "OnUnitActiveSec", "OnUnitInactiveSec"))
			duration_parse(setting->value, IN_UNIT_FILE, &period);
		if (or_none(period) && (!unit->period || period < unit->period))
			unit->period = period;
	}
}

struct manager_defaults manager_defaults_read(struct arena *arena, const setting_vec *settings)
{
	struct manager_defaults defaults = {
		.start_timeout = span(settings, "Manager", "DefaultTimeoutStartSec", NULL, 90 * SECOND),
		.stop_timeout = span(settings, "Manager", "DefaultTimeoutStopSec", NULL, 90 * SECOND),
		.restart_delay = span(settings, "Manager", "DefaultRestartSec", NULL, 100 * MSEC),
		.limit_interval = span(settings, "Manager", "DefaultStartLimitIntervalSec",
	                               "DefaultStartLimitInterval", 10 * SECOND),
		.limit_burst = 5,
		.environment = environment_of(arena, "init.scope", settings, "Manager", "DefaultEnvironment"),
	};

	read_count(settings_value(settings, "Manager", "DefaultStartLimitBurst"), &defaults.limit_burst);
	return defaults;
}

void unit_settings_apply(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                         const struct manager_defaults *manager)
{
	const char *type = unit_name_type(unit->name);

	unit->default_dependencies = settings_flag(settings, "Unit", "DefaultDependencies", true);
	unit->stays_active = true;
	unit->running_timeout = or_none(span(settings, "Unit", "JobRunningTimeoutSec", NULL, 0));
	unit->job_timeout = or_none(span(settings, "Unit", "JobTimeoutSec", NULL, 0));
	/* An empty condition of any kind resets them all. */
	vec_foreach(setting, settings)
		if (text_after(setting->key, "Condition"))
			unit->conditional = *setting->value &&
			                    (unit->conditional || text_after(setting->key, "ConditionPath") ||
			                     text_after(setting->key, "ConditionFile"));
	if (text_is(type, "service")) {
		read_service_commands(arena, unit, settings, manager);
		read_start_limit(unit, settings, manager);
	} else if (text_is(type, "socket")) {
		read_socket_commands(arena, unit, settings, manager);
	} else if (text_is(type, "timer")) {
		read_period(unit, settings);
	}
	if (unit->commands.count)
		read_environment(arena, unit, settings);
}
