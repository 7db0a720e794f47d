#include "probe/systemd/systemd_signals.h"

#include <search.h>

#include "base/clock.h"
#include "base/text.h"
#include "probe/systemd/systemd_names.h"

#define MANAGER SYSTEMD_INTERFACE ".Manager"

struct unit {
	const char *name; /* first, as it is the key */
	const char *state;
	enum {
		SAID_NOTHING,
		SAID_NEW,
		SAID_PROPERTIES
	} said;  /* the last signal about it since its last job was announced */
	int job; /* its Job property, which is never set to a no-op job */
	char storage[];
};

struct properties {
	const char *state;
	uint32_t job;
	bool has_job;
};

void systemd_signals_reset(struct systemd_signals *signals)
{
	tdestroy(signals->units, free);
	*signals = (struct systemd_signals){.ledger = signals->ledger};
}

static struct unit *find_unit(struct systemd_signals *signals, const char *name)
{
	struct unit **found = tfind(&name, &signals->units, compare_strings);

	return found ? *found : NULL;
}

static struct unit *ensure_unit(struct systemd_signals *signals, const char *name)
{
	struct unit *unit = find_unit(signals, name);
	size_t size = strlen(name) + 1;

	if (unit)
		return unit;
	unit = must(calloc(1, sizeof(*unit) + size));
	unit->name = memcpy(unit->storage, name, size);
	unit->state = "inactive";
	must(tsearch(unit, &signals->units, compare_strings));
	return unit;
}

static void forget_unit(struct systemd_signals *signals, const char *name)
{
	struct unit *unit = find_unit(signals, name);

	tdelete(&name, &signals->units, compare_strings);
	free(unit);
}

int systemd_signals_list_units(struct systemd_signals *signals, sd_bus_message *reply)
{
	const char *name, *state;
	int r = sd_bus_message_enter_container(reply, 'a', "(ssssssouso)");

	systemd_signals_reset(signals);
	while (r > 0 && (r = sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, &state, NULL, NULL,
	                                         NULL, NULL, NULL, NULL)) > 0)
		ensure_unit(signals, name)->state = systemd_name_constant(systemd_unit_state_name, state);
	signals->has_units = r == 0;
	return r;
}

bool systemd_signals_read_job(sd_bus_message *message, struct job_sighting *ret, const char **ret_result)
{
	bool removed = sd_bus_message_is_signal(message, MANAGER, "JobRemoved") > 0;

	*ret = (struct job_sighting){.time = clock_now()};
	*ret_result = NULL;
	if (!removed && sd_bus_message_is_signal(message, MANAGER, "JobNew") <= 0)
		return false;
	return sd_bus_message_rewind(message, true) >= 0 &&
	       sd_bus_message_read(message, removed ? "uoss" : "uos", &ret->id, NULL, &ret->unit,
	                           ret_result) > 0;
}

/* systemd signals the changes that queueing a job made to its unit before it announces the job. So if the
 * unit has just sent a Job property that is not this job, this job is a no-op. */
static void take_new_job(struct systemd_signals *signals, struct job_sighting *seen)
{
	struct unit *unit = find_unit(signals, seen->unit);

	if (unit && !signals->reloading) {
		if (unit->said == SAID_PROPERTIES && unit->job != seen->id)
			seen->type = "nop";
		seen->unit_is_new = unit->said == SAID_NEW && text_is(unit->state, "inactive");
		unit->said = SAID_NOTHING;
	}
	if (!systemd_ledger_unit_of(signals->ledger, seen->id))
		systemd_ledger_queued(signals->ledger, seen);
}

static int read_properties(sd_bus_message *message, const char *state_name, struct properties *ret)
{
	int r = sd_bus_message_enter_container(message, 'a', "{sv}");
	const char *name;

	while (r > 0 && (r = sd_bus_message_enter_container(message, 'e', "sv")) > 0) {
		r = sd_bus_message_read(message, "s", &name);
		if (r <= 0)
			return -EBADMSG;
		if (text_is(name, state_name)) {
			r = sd_bus_message_read(message, "v", "s", &ret->state);
		} else if (text_is(name, "Job")) {
			r = sd_bus_message_read(message, "v", "(uo)", &ret->job, NULL);
			ret->has_job = true;
		} else {
			r = sd_bus_message_skip(message, "v");
		}
		if (r < 0 || (ret->state && ret->has_job))
			return r;
		r = sd_bus_message_exit_container(message);
	}
	return r;
}

static void take_unit_change(struct systemd_signals *signals, sd_bus_message *message)
{
	cleanup(freep) char *name = NULL;
	struct properties changed = {};
	struct unit *unit;
	const char *state;

	if (sd_bus_path_decode(sd_bus_message_get_path(message), SYSTEMD_PATH "/unit", &name) <= 0 ||
	    read_properties(message, "ActiveState", &changed) < 0 || !changed.state)
		return;
	unit = ensure_unit(signals, name);
	state = systemd_name_constant(systemd_unit_state_name, changed.state);
	if (signals->has_units && state && !text_is(unit->state, state))
		systemd_ledger_unit_state(signals->ledger, clock_now(), name, state);
	unit->state = state;
	unit->job = (int)changed.job;
	unit->said = changed.has_job ? SAID_PROPERTIES : SAID_NOTHING;
}

static void take_job_change(struct systemd_signals *signals, sd_bus_message *message)
{
	struct job_sighting seen = {clock_now(), .id = systemd_job_of_path(sd_bus_message_get_path(message))};
	struct properties changed = {};

	if (read_properties(message, "State", &changed) < 0 || !changed.state)
		return;
	seen.running = text_is(changed.state, "running");
	systemd_ledger_changed(signals->ledger, &seen);
}

static bool is_named_signal(sd_bus_message *message, const char *interface, const char *member,
                            const char **ret)
{
	return sd_bus_message_is_signal(message, interface, member) > 0 &&
	       sd_bus_message_read(message, "s", ret) > 0;
}

static void take_object_signal(struct systemd_signals *signals, sd_bus_message *message)
{
	const char *name;

	if (is_named_signal(message, MANAGER, "UnitNew", &name)) {
		ensure_unit(signals, name)->said = SAID_NEW;
	} else if (is_named_signal(message, MANAGER, "UnitRemoved", &name)) {
		forget_unit(signals, name);
	} else if (is_named_signal(message, "org.freedesktop.DBus.Properties", "PropertiesChanged", &name)) {
		if (text_is(name, SYSTEMD_INTERFACE ".Unit"))
			take_unit_change(signals, message);
		else if (text_is(name, SYSTEMD_INTERFACE ".Job"))
			take_job_change(signals, message);
	}
}

bool systemd_signals_take(struct systemd_signals *signals, sd_bus_message *message)
{
	struct job_sighting seen;
	const char *result;
	int began;

	if (sd_bus_message_is_signal(message, MANAGER, "Reloading") > 0 &&
	    sd_bus_message_read(message, "b", &began) > 0) {
		if (began)
			systemd_ledger_reload(signals->ledger, clock_now());
		signals->reloading = began;
		return !began;
	}
	if (!systemd_signals_read_job(message, &seen, &result)) {
		/* A reload removes every unit and announces it again. */
		if (!signals->reloading)
			take_object_signal(signals, message);
	} else if (result) {
		systemd_ledger_finished(signals->ledger, &seen,
		                        systemd_name_constant(systemd_job_result_name, result));
	} else {
		take_new_job(signals, &seen);
	}
	return false;
}
