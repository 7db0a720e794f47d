#include "probe/systemd/systemd_callers.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "probe/systemd/systemd_names.h"
#include "systemd/bus.h"
#include "target/live/proc_text.h"

enum {
	MOST_LOOKUPS = 100, /* under the daemon's limit on pending replies */
	MOST_PROC_BYTES = 64 << 10
};

struct systemd_callers {
	sd_event *loop;
	struct systemd_ledger *ledger;
	sd_bus *bus;
	int lookups;
};

struct lookup {
	struct systemd_callers *callers;
	int job;
};

struct systemd_callers *systemd_callers_new(sd_event *loop, struct systemd_ledger *ledger)
{
	struct systemd_callers *callers = must(calloc(1, sizeof(*callers)));

	*callers = (struct systemd_callers){.loop = loop, .ledger = ledger};
	return callers;
}

void systemd_callers_free(struct systemd_callers *callers)
{
	sd_bus_close_unref(callers->bus);
	free(callers);
}

static int connect_to_daemon(struct systemd_callers *callers)
{
	cleanup(arena_free) struct arena arena = {};
	int r;

	if (sd_bus_is_open(callers->bus) > 0)
		return 0;
	callers->bus = sd_bus_close_unref(callers->bus);
	r = sd_bus_new(&callers->bus);
	if (r >= 0)
		r = sd_bus_set_address(callers->bus,
		                       arena_printf(&arena, "unix:path=%s",
		                                    systemd_run_path(&arena, "dbus/system_bus_socket")));
	if (r >= 0)
		r = sd_bus_set_bus_client(callers->bus, true);
	if (r >= 0)
		r = sd_bus_start(callers->bus);
	return r < 0 ? r : sd_bus_attach_event(callers->bus, callers->loop, SD_EVENT_PRIORITY_IMPORTANT);
}

/* Connects only if the bus daemon is running, since connecting would otherwise start it. */
void systemd_callers_prepare(struct systemd_callers *callers)
{
	cleanup(arena_free) struct arena arena = {};
	struct stat status;

	if (lstat(systemd_run_path(&arena, "systemd/units/invocation:dbus.service"), &status) == 0 ||
	    lstat(systemd_run_path(&arena, "systemd/units/invocation:dbus-broker.service"), &status) == 0)
		connect_to_daemon(callers);
}

static char *read_proc(struct arena *arena, int pid, const char *name)
{
	char *text;

	return file_read(arena, arena_printf(arena, "/proc/%d/%s", pid, name), MOST_PROC_BYTES, &text, NULL) <
	                       0
	               ? NULL
	               : text;
}

/* Fills in from /proc what BPF could not read. Without the unified cgroup hierarchy,
 * that includes the unit. */
static void complete_from_proc(struct systemd_caller *caller)
{
	cleanup(arena_free) struct arena arena = {};
	char *cgroup = *caller->unit ? NULL : read_proc(&arena, caller->pid, "cgroup");
	char *program = *caller->program ? NULL : read_proc(&arena, caller->pid, "comm");

	if (cgroup)
		snprintf(caller->unit, sizeof(caller->unit), "%s",
		         proc_parse_cgroup(&arena, cgroup).unit ?: "");
	if (program)
		snprintf(caller->program, sizeof(caller->program), "%.*s", (int)strcspn(program, "\n"),
		         program);
}

static void name_caller(struct systemd_callers *callers, int job, struct systemd_caller caller)
{
	/* systemd escapes a cgroup's name with a leading underscore if it could clash with a
	 * name of the kernel's. */
	if (*caller.unit == '_')
		memmove(caller.unit, caller.unit + 1, sizeof(caller.unit) - 1);
	if (!systemd_is_unit_name(caller.unit))
		*caller.unit = '\0';
	if (caller.pid)
		complete_from_proc(&caller);
	systemd_ledger_name_caller(callers->ledger, job, &caller);
}

static int on_pid(sd_bus_message *reply, void *context, sd_bus_error *error unused)
{
	const struct lookup *lookup = context;
	uint32_t pid = 0;

	if (!sd_bus_message_is_method_error(reply, NULL))
		sd_bus_message_read(reply, "u", &pid);
	name_caller(lookup->callers, lookup->job, (struct systemd_caller){.pid = (int)pid});
	return 0;
}

static void end_lookup(void *context)
{
	struct lookup *lookup = context;

	lookup->callers->lookups--;
	free(lookup);
}

static int ask_daemon(struct systemd_callers *callers, int job, const char *name)
{
	cleanup(sd_bus_slot_unrefp) sd_bus_slot *slot = NULL;
	struct lookup *lookup;
	int r = connect_to_daemon(callers);

	if (r >= 0 && callers->lookups >= MOST_LOOKUPS)
		r = -EBUSY;
	if (r >= 0)
		r = sd_bus_call_method_async(callers->bus, &slot, "org.freedesktop.DBus",
		                             "/org/freedesktop/DBus", "org.freedesktop.DBus",
		                             "GetConnectionUnixProcessID", on_pid, NULL, "s", name);
	if (r < 0)
		return r;
	lookup = must(malloc(sizeof(*lookup)));
	*lookup = (struct lookup){callers, job};
	callers->lookups++;
	sd_bus_slot_set_userdata(slot, lookup);
	sd_bus_slot_set_destroy_callback(slot, end_lookup);
	return sd_bus_slot_set_floating(slot, true);
}

void systemd_callers_identify(struct systemd_callers *callers, const struct systemd_record *record)
{
	const struct systemd_request *request = &record->request;
	int job = (int)record->job ?: systemd_job_of_path(request->job_path);

	/* Accept only the methods that queue a job. GetJob replies with a job too, and any other name means
	 * that sd-bus's message has a different layout from the one that the probe assumes. */
	if (!job || !(strcasestr(request->method, "start") || text_after(request->method, "Stop") ||
	              text_after(request->method, "Reload") || text_after(request->method, "Enqueue")))
		return;
	systemd_ledger_asked(callers->ledger, record->time, job, request->method);
	if (*request->sender != ':' || ask_daemon(callers, job, request->sender) < 0)
		name_caller(callers, job, request->caller);
}
