/* Reads the facts that come from a systemd manager, over a connection that lasts one scan. */
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "systemd/manager_query.h"
#include "target/live/proc_text.h"

#define STEADY_RUN (10 * SECOND)
#define LONGEST_LINGER (5 * SECOND)
#define LINGER_STEP (200 * MSEC)
enum {
	ENOUGH_RESTARTS = 5
};

static const struct fact known = {.state = FACT_KNOWN}, gone = {.state = FACT_GONE};

/* No manager listens there, or the user has put something else in its place. */
static bool is_absence(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -ECONNREFUSED ||
	       error == -ECONNRESET || error == -EPROTOTYPE || error == -ENOTCONN || error == -EPIPE;
}

/* The user can replace the socket, so check that the peer runs as that user. Connect through PID 1's root,
 * since a sandbox or a container may hide our own /run/user. */
static struct connection connect_to_user(struct arena *arena, int uid)
{
	struct connection connection = {};
	struct ucred peer = {};
	socklen_t size = sizeof(peer);

	connection.error = bus_connect(arena_printf(arena, ROOT_OF_PID_1 "/run/user/%d/systemd/private", uid),
	                               &connection.bus);
	if (!connection.error &&
	    (getsockopt(sd_bus_get_fd(connection.bus), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	     peer.uid != (uid_t)uid || peer.pid <= 1))
		connection.error = -ECONNREFUSED;
	connection.manager_pid = connection.error ? 0 : peer.pid;
	return connection;
}

static struct connection *connect_to(struct collector *collector, const struct manager *manager)
{
	struct connection connection = {};

	vec_foreach(open, &collector->connections)
		if (open->manager_pid == manager->pid)
			return open;
	if (manager->is_user)
		connection = connect_to_user(&collector->arena, manager->uid);
	else
		connection.error = bus_connect_system(&connection.bus);
	if (manager->is_user && !connection.error && connection.manager_pid != manager->pid)
		connection.error = -ECONNRESET;
	connection.manager_pid = manager->pid;
	return vec_push(&collector->arena, &collector->connections, connection);
}

static void add_user_manager(struct collector *collector, struct snapshot *snapshot, int uid)
{
	struct connection connection = connect_to_user(&collector->arena, uid);
	struct manager manager = {connection.manager_pid,  uid,
	                          .is_user = true,         .last_error = -connection.error,
	                          .asked_at = clock_now(), .is_to_be_rechecked = true};

	if (connection.error)
		manager.jobs_fact =
			is_absence(connection.error) ? gone : (struct fact){FACT_FAILED, -connection.error};
	vec_push(&collector->arena, &collector->connections, connection);
	vec_push(&snapshot->managers_arena, &snapshot->managers, manager);
}

/* Calls fail briefly while a manager reloads or re-executes itself, and a user's exits at each logout. So a
 * failure of the system manager is a gap only if the previous scan failed too, and that of a user's only if
 * it is still there. */
static struct fact fact_of_call(const struct collector *collector, struct connection *connection,
                                struct manager *manager, int result)
{
	manager->asked_at = clock_now();
	if (result >= 0)
		return known;
	connection->error = result;
	manager->last_error = -result;
	return (manager->is_user ? !is_absence(result) : collector->system_manager_failures)
	               ? (struct fact){FACT_FAILED, -result}
	               : gone;
}

/* A job or a unit can also have gone since it was listed. */
static struct fact fact_of_object(const struct collector *collector, struct connection *connection,
                                  struct manager *manager, int result)
{
	if (!connection->error && (result == -ENOENT || result == -EBADR || result == -EINVAL))
		return gone;
	return fact_of_call(collector, connection, manager, result);
}

/* While a service runs, no property says how long its previous run lasted. So wait briefly for
 * this run to end. */
static int measure_run(sd_bus *bus, struct unit *unit, nsec_t deadline)
{
	nsec_t started = unit->main_started;
	int r = 0;

	if (unit->last_run || unit->restarts < 2 || !unit->main_pid)
		return 0;
	while (r >= 0 && !unit->last_run && unit->main_started == started &&
	       clock_now() < MIN(started + LONGEST_LINGER, deadline - SECOND)) {
		clock_sleep(LINGER_STEP);
		unit_forget(unit);
		r = unit_read(bus, unit);
	}
	if (!unit->last_run && unit->main_started > started)
		unit->last_run = MAX(unit->main_started - started - unit->restart_delay, 1);
	return r;
}

/* A user's manager is not traced, so `watch` compares one reading of a service with the one before. */
static void estimate_run(struct unit *unit)
{
	if (!unit->last_run && unit->earlier_start && unit->restarts > unit->earlier_restarts &&
	    unit->main_started > unit->earlier_start)
		unit->last_run = MAX((unit->main_started - unit->earlier_start) /
		                                     (unit->restarts - unit->earlier_restarts) -
		                             unit->restart_delay,
		                     1);
}

/* If systemd does not count restarts, a single scan has to poll a service that may be in a loop. All such
 * services share one budget of LONGEST_LINGER. Polling tries to stop between two runs, when the unit shows
 * how the service exited. */
static int count_restarts(sd_bus *bus, struct unit *unit, const struct snapshot *snapshot, nsec_t deadline)
{
	nsec_t until = MIN(snapshot->origin.now + LONGEST_LINGER, deadline - SECOND);
	nsec_t started = unit->main_started, last_run = unit->last_run;
	int restarts = 0, r = 0;

	if (!text_in(unit->sub_state, "auto-restart", "running") || text_is(unit->restart, "no") ||
	    started + unit->restart_delay < snapshot->origin.now - LONGEST_LINGER ||
	    unit->restart_delay > LONGEST_LINGER)
		return 0;
	while (r >= 0 && clock_now() < until &&
	       (restarts < ENOUGH_RESTARTS || !text_is(unit->sub_state, "auto-restart"))) {
		clock_sleep(LINGER_STEP / 4);
		unit_forget(unit);
		r = unit_read(bus, unit);
		if (unit->main_started > started) {
			restarts++;
			last_run = MAX(unit->main_started - started - unit->restart_delay, 1);
			started = unit->main_started;
		}
	}
	unit->restarts = restarts;
	unit->last_run = unit->last_run ?: last_run;
	return r;
}

/* A service in a restart loop runs most of the time, and may have had no process at the look. So a single
 * scan suspects each running service that has no process older than STEADY_RUN. `watch` sees the
 * restarts instead, but only the system manager's. */
static int survey(const struct collector *collector, sd_bus *bus, const struct snapshot *snapshot,
                  struct manager *manager)
{
	cleanup(arena_free) struct arena arena = {};
	struct table steady = {};

	if (!collector->scans_once && !manager->is_user)
		return survey_read(bus, manager, NULL);
	vec_foreach(process, &snapshot->processes) {
		struct proc_cgroup cgroup;
		const char *unit;
		char *text;

		if (process->parent != manager->pid ||
		    process->start - snapshot->suspended > snapshot->origin.now - STEADY_RUN ||
		    target_read_file(&(struct target){collector->backend, process->pid, .tid = process->pid},
		                     "cgroup", &arena, &text, NULL) < 0)
			continue;
		cgroup = proc_parse_cgroup(&arena, text);
		unit = manager->is_user ? cgroup.user_unit : cgroup.unit;
		if (unit)
			table_set_string(&arena, &steady, unit, manager);
	}
	return survey_read(bus, manager, &steady);
}

static void ask_for_user_manager(struct collector *collector, struct snapshot *snapshot,
                                 const struct need *need, unused nsec_t deadline)
{
	if (!snapshot_user_manager(snapshot, (int)need->which))
		add_user_manager(collector, snapshot, (int)need->which);
}

static void ask_for_jobs(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                         unused nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct connection *connection;

	if (!manager || manager->jobs_fact.state)
		return;
	connection = connect_to(collector, manager);
	manager->jobs_fact = fact_of_call(collector, connection, manager,
	                                  connection->error ?: jobs_read(connection->bus, manager));
}

static void ask_for_survey(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                           unused nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct connection *connection;

	if (!manager || manager->survey_fact.state)
		return;
	connection = connect_to(collector, manager);
	manager->survey_fact =
		fact_of_call(collector, connection, manager,
	                     connection->error ?: survey(collector, connection->bus, snapshot, manager));
}

static void ask_for_blockers(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                             unused nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct job *job = manager ? manager_find_job(manager, (int)need->which) : NULL;
	struct connection *connection;

	if (!job || job->blockers_fact.state)
		return;
	connection = connect_to(collector, manager);
	job->blockers_fact =
		fact_of_object(collector, connection, manager,
	                       connection->error ?: job_blockers_read(connection->bus, manager, job));
}

static void ask_for_unit(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                         nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct unit *unit = manager ? manager_add_unit(manager, need->unit) : NULL;
	struct connection *connection;
	int r;

	if (!unit || unit->fact.state)
		return;
	connection = connect_to(collector, manager);
	r = connection->error ?: unit_read(connection->bus, unit);
	if (r >= 0 && collector->scans_once)
		r = unit->restarts_uncounted ? count_restarts(connection->bus, unit, snapshot, deadline)
		                             : measure_run(connection->bus, unit, deadline);
	else if (r >= 0 && manager->is_user)
		estimate_run(unit);
	unit->fact = fact_of_object(collector, connection, manager, r);
}

const struct fact_reader user_manager_fact_reader = {.ask = ask_for_user_manager};
const struct fact_reader jobs_fact_reader = {.ask = ask_for_jobs};
const struct fact_reader survey_fact_reader = {.ask = ask_for_survey};
const struct fact_reader blockers_fact_reader = {.ask = ask_for_blockers};
const struct fact_reader unit_fact_reader = {.ask = ask_for_unit};

sd_bus *collect_manager_bus(struct collector *collector, const struct manager *manager)
{
	const struct connection *connection = connect_to(collector, manager);

	return connection->error ? NULL : connection->bus;
}

void collect_confirm_jobs(struct collector *collector, struct snapshot *snapshot)
{
	vec_foreach(connection, &collector->connections) {
		struct manager *manager = snapshot_find_manager(snapshot, connection->manager_pid);

		if (connection->manager_pid && manager && manager->jobs.count)
			fact_of_call(collector, connection, manager,
			             connection->error ?: jobs_confirm(connection->bus, manager));
	}
}
