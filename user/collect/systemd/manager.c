/* Meets the needs that a systemd manager can answer, over a connection that lasts one scan. */
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/collect.h"
#include "systemd/manager_query.h"
#include "target/live/proc_text.h"

#define STEADY_RUN (10 * SECOND)
#define LONGEST_LINGER (5 * SECOND)
#define LINGER_STEP (200 * MSEC)
enum {
	ENOUGH_RESTARTS = 5
};

static struct connection *connect_to(struct collector *collector, const struct manager *manager)
{
	struct connection connection = {.manager_pid = manager->pid};

	vec_foreach(open, &collector->connections)
		if (open->manager_pid == manager->pid)
			return open;
	connection.error = bus_connect_system(&connection.bus);
	return vec_push(&collector->arena, &collector->connections, connection);
}

/* No manager listens there, or the user has put something else in its place. */
static bool is_absence(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -ECONNREFUSED ||
	       error == -ECONNRESET || error == -EPROTOTYPE;
}

/* The socket is the user's to replace, so whoever answers must be that user. Our own /run/user may be
 * hidden, by a sandbox or a container. */
static void add_user_manager(struct collector *collector, struct snapshot *snapshot, int uid)
{
	struct manager manager = {.uid = uid, .is_user = true};
	struct connection connection = {};
	struct ucred peer = {};
	socklen_t size = sizeof(peer);
	int r = bus_connect(
		arena_printf(&collector->arena, ROOT_OF_PID_1 "/run/user/%d/systemd/private", uid),
		&connection.bus);

	if (r == 0 && getsockopt(sd_bus_get_fd(connection.bus), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	    peer.uid == (uid_t)uid && peer.pid > 1) {
		manager.pid = connection.manager_pid = peer.pid;
		vec_push(&collector->arena, &collector->connections, connection);
	} else {
		sd_bus_close_unref(connection.bus);
		manager.jobs_fact = r == 0 || is_absence(r) ? FACT_GONE : FACT_FAILED;
		manager.last_error = -r;
	}
	vec_push(&snapshot->managers_arena, &snapshot->managers, manager);
}

/* A manager that is reloading, or executing itself anew, fails once. That is no gap yet. */
static enum fact settle(const struct collector *collector, struct connection *connection,
                        struct manager *manager, int result)
{
	if (result >= 0)
		return FACT_KNOWN;
	connection->error = result;
	manager->last_error = -result;
	return manager->is_user || collector->system_manager_failures ? FACT_FAILED : FACT_GONE;
}

/* A job or a unit can also have gone since it was listed. */
static enum fact settle_object(const struct collector *collector, struct connection *connection,
                               struct manager *manager, int result)
{
	if (!connection->error && (result == -ENOENT || result == -EBADR || result == -EINVAL))
		return FACT_GONE;
	return settle(collector, connection, manager, result);
}

/* While a service runs, nothing says how long it lasted the last time. */
static int watch_it_die(sd_bus *bus, struct unit *unit, nsec_t deadline)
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

/* Where systemd keeps no count, a single scan has to watch a service that may be in a loop. All such
 * services together cost LONGEST_LINGER, and the last one seen between two runs tells how it exits. */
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
 * scan suspects each running service that has no old one. `watch` sees the restarts instead. */
static int survey(const struct collector *collector, sd_bus *bus, const struct snapshot *snapshot,
                  struct manager *manager)
{
	cleanup(arena_free) struct arena arena = {};
	struct table steady = {};

	if (!collector->scans_once)
		return survey_read(bus, manager, NULL);
	vec_foreach(process, &snapshot->processes) {
		const char *unit;
		char *text;

		if (process->parent != manager->pid ||
		    process->start - snapshot->suspended > snapshot->origin.now - STEADY_RUN ||
		    target_read_file((struct target){process->pid, process->pid}, "cgroup", &arena, &text,
		                     NULL) < 0)
			continue;
		unit = proc_parse_cgroup(&arena, text).unit;
		if (unit)
			table_set_string(&arena, &steady, unit, manager);
	}
	return survey_read(bus, manager, &steady);
}

void collect_from_manager(struct collector *collector, struct snapshot *snapshot, const struct need *need,
                          nsec_t deadline)
{
	struct manager *manager = snapshot_find_manager(snapshot, need->pid);
	struct connection *connection;
	struct unit *unit, *other;
	struct job *job;
	int r;

	if (need->kind == NEED_USER_MANAGER && !snapshot_user_manager(snapshot, (int)need->which))
		add_user_manager(collector, snapshot, (int)need->which);
	if (need->kind == NEED_USER_MANAGER || !manager)
		return;
	if (need->kind == NEED_ORDERING) {
		unit = manager_find_unit(manager, need->unit);
		other = manager_find_unit(manager, need->other_unit);
		if (unit && other && !unit_find_ordering(unit, other->name))
			ordering_read(manager->pid, unit, other);
		return;
	}
	connection = connect_to(collector, manager);
	r = connection->error;
	if (need->kind == NEED_JOBS && !manager->jobs_fact) {
		manager->jobs_fact =
			settle(collector, connection, manager, r ?: jobs_read(connection->bus, manager));
	} else if (need->kind == NEED_SURVEY && !manager->survey_fact) {
		manager->survey_fact = settle(collector, connection, manager,
		                              r ?: survey(collector, connection->bus, snapshot, manager));
	} else if (need->kind == NEED_BLOCKERS && (job = manager_find_job(manager, (int)need->which)) &&
	           !job->blockers_fact) {
		job->blockers_fact = settle_object(collector, connection, manager,
		                                   r ?: job_blockers_read(connection->bus, manager, job));
	} else if (need->kind == NEED_UNIT && !(unit = manager_add_unit(manager, need->unit))->fact) {
		r = r ?: unit_read(connection->bus, unit);
		if (r >= 0 && collector->scans_once)
			r = unit->restarts_uncounted
			            ? count_restarts(connection->bus, unit, snapshot, deadline)
			            : watch_it_die(connection->bus, unit, deadline);
		unit->fact = settle_object(collector, connection, manager, r);
	}
}

void collect_confirm_jobs(struct collector *collector, struct snapshot *snapshot)
{
	vec_foreach(connection, &collector->connections) {
		struct manager *manager = snapshot_find_manager(snapshot, connection->manager_pid);

		if (manager && manager->jobs.count)
			settle(collector, connection, manager,
			       connection->error ?: jobs_confirm(connection->bus, manager));
	}
}
