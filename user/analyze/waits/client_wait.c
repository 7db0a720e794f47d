/* Waits of systemd's clients, such as systemctl. A client is recognised by the socket that it polls and by
 * the jobs and units named in its heap, never by the name of its program. */
#include "analyze/waits/waits.h"
#include "base/text.h"

static const struct manager *manager_behind(struct analysis *analysis, const struct peer *peer)
{
	const char *path = peer ? text_after(peer->path, "/var") ?: peer->path : NULL,
		   *user = text_after(path, "/run/user/");
	const struct manager *manager;
	char *rest;
	int uid;

	if (text_in(path, "/run/systemd/private", "/run/dbus/system_bus_socket"))
		return snapshot_system_manager(analysis->snapshot);
	uid = user ? (int)strtol(user, &rest, 10) : 0;
	if (!user || !text_in(rest, "/systemd/private", "/bus"))
		return NULL;
	manager = snapshot_user_manager(analysis->snapshot, uid);
	if (manager && manager->pid)
		return manager;
	analysis_has(analysis, manager ? manager->jobs_fact : (struct fact){},
	             (struct need){NEED_USER_MANAGER, .which = uid});
	return NULL;
}

static void add_jobs(struct analysis *analysis, struct node *node, const struct manager *manager,
                     const int_vec *ids, const char *why)
{
	vec_foreach(id, ids) {
		const struct job *job = manager_find_job(manager, *id);

		if (job)
			analysis_edge(analysis, node, job_node(analysis, manager, job), why);
	}
}

static bool wait_on_manager(struct analysis *analysis, struct node *node, const struct manager *manager)
{
	const struct process *process = node->process;
	const struct bus_client *client = &process->client;
	bool like_systemctl = node->thread->wait.kind == WAIT_POLL && node->thread->awaited.count == 1 &&
	                      process_live_threads(process) == 1;
	bool in_job = analysis_consult(analysis, process)->in_job;

	/* Outside a job, a bus client that does not look like systemctl is taken to be a daemon. */
	if (!like_systemctl && !in_job)
		return false;
	if ((analysis->snapshot->scope_has_systemd || manager->is_user) &&
	    (!analysis_has_jobs(analysis, manager) || !manager->jobs.count))
		return false;
	if (!analysis_has(analysis, client->fact, (struct need){NEED_BUS_CLIENT, .pid = process->pid}) ||
	    !(client->jobs.count + client->mentioned_jobs.count + client->units.count) ||
	    !analysis_has_jobs(analysis, manager))
		return false;
	add_jobs(analysis, node, manager, &client->jobs, "waits for %s");
	node->rule.guessed = !like_systemctl || !node->edges.count;
	for (size_t i = 0; node->rule.guessed && !client->jobs.count && i < client->units.count; i++)
		analysis_edge(analysis, node, unit_node(analysis, manager, client->units.items[i]),
		              "seems to wait for %s to end");
	if (!node->edges.count && in_job)
		add_jobs(analysis, node, manager, &client->mentioned_jobs,
		         "polls the bus, and seems to wait for %s");
	/* In a container, the socket and the job's number may be another systemd's. */
	node->rule.guessed |= process->namespace_depth > 0;
	if (!node->edges.count) {
		node->rule.guessed = false;
		return false;
	}
	node->role = ROLE_SYSTEMD_CLIENT;
	node->rule.needs_all = true;
	return true;
}

bool client_wait(struct analysis *analysis, struct node *node)
{
	vec_foreach(awaited, &node->thread->awaited) {
		const struct manager *manager =
			awaited->descriptor.kind == DESCRIPTOR_UNIX_SOCKET
				? manager_behind(analysis, socket_peer(analysis, node, awaited))
				: NULL;

		if (manager && wait_on_manager(analysis, node, manager))
			return true;
	}
	return false;
}
