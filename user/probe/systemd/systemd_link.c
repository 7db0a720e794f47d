#include "probe/systemd/systemd_link.h"

#include "base/clock.h"
#include "base/text.h"
#include "probe/systemd/systemd_names.h"

static int on_message(sd_bus_message *message, void *context, sd_bus_error *error unused)
{
	struct systemd_link *link = context;

	if (sd_bus_message_is_signal(message, "org.freedesktop.DBus.Local", "Disconnected") > 0)
		link->on_done(link->context, -ECONNRESET);
	else if (sd_bus_message_is_signal(message, NULL, NULL) > 0)
		link->on_signal(link->context, message);
	return 0;
}

static int connect_to_manager(struct systemd_link *link)
{
	cleanup(arena_free) struct arena arena = {};
	int r;

	if (sd_bus_is_open(link->bus) > 0)
		return 0;
	systemd_link_close(link);
	r = sd_bus_new(&link->bus);
	if (r >= 0)
		r = sd_bus_set_address(link->bus, arena_printf(&arena, "unix:path=%s",
		                                               systemd_run_path(&arena, "systemd/private")));
	if (r >= 0)
		r = sd_bus_set_method_call_timeout(link->bus, UINT64_MAX);
	if (r >= 0)
		r = sd_bus_add_filter(link->bus, NULL, on_message, link);
	if (r >= 0)
		r = sd_bus_start(link->bus);
	if (r >= 0)
		r = sd_bus_attach_event(link->bus, link->loop, SD_EVENT_PRIORITY_NORMAL);
	if (r < 0)
		systemd_link_close(link);
	return r;
}

static int read_jobs(struct systemd_ledger *ledger, sd_bus_message *reply)
{
	struct job_sighting seen = {.time = clock_now()};
	int r = sd_bus_message_enter_container(reply, 'a', "(usssoo)");
	const char *type, *state;

	while (r > 0 && (r = sd_bus_message_read(reply, "(usssoo)", &seen.id, &seen.unit, &type, &state, NULL,
	                                         NULL)) > 0) {
		seen.type = systemd_name_constant(systemd_job_type_name, type);
		seen.running = text_is(state, "running");
		systemd_ledger_listed(ledger, &seen);
	}
	return r;
}

static int on_jobs(sd_bus_message *reply, void *context, sd_bus_error *error unused)
{
	struct systemd_link *link = context;
	int r = -sd_bus_message_get_errno(reply);

	link->listing = sd_bus_slot_unref(link->listing);
	link->on_answer(link->context);
	if (r == 0)
		r = read_jobs(link->ledger, reply);
	systemd_ledger_end_listing(link->ledger, r == 0);
	link->on_done(link->context, r);
	return 0;
}

static int on_units(sd_bus_message *reply, void *signals, sd_bus_error *error unused)
{
	if (!sd_bus_message_is_method_error(reply, NULL))
		systemd_signals_list_units(signals, reply);
	return 0;
}

static int call(sd_bus *bus, sd_bus_slot **slot, const char *method, sd_bus_message_handler_t handler,
                void *context)
{
	return sd_bus_call_method_async(bus, slot, NULL, SYSTEMD_PATH, SYSTEMD_INTERFACE ".Manager", method,
	                                handler, context, NULL);
}

int systemd_link_list(struct systemd_link *link, struct systemd_signals *signals)
{
	int r = connect_to_manager(link);

	if (r >= 0 && signals)
		r = call(link->bus, NULL, "ListUnits", on_units, signals);
	if (r >= 0)
		r = call(link->bus, &link->listing, "ListJobs", on_jobs, link);
	if (r >= 0)
		systemd_ledger_begin_listing(link->ledger);
	return r;
}

void systemd_link_catch_up(struct systemd_link *link)
{
	while (link->bus && sd_bus_process(link->bus, NULL) > 0)
		continue;
}

void systemd_link_close(struct systemd_link *link)
{
	if (link->listing)
		systemd_ledger_end_listing(link->ledger, false);
	link->listing = sd_bus_slot_unref(link->listing);
	link->bus = sd_bus_close_unref(link->bus);
}
