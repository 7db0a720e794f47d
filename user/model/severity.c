#include "model/severity.h"

#include "base/text.h"
#include "model/container.h"
#include "model/manager.h"

const char *const severity_names[SEVERITIES] = {"info", "warning", "critical"};

/* Scopes hold login sessions and terminals. systemd-run makes up
 * run-*.service for a command that was given no unit's name. A container's scope counts as that container. */
static bool is_ad_hoc(const char *unit)
{
	const char *number = transient_unit_number(unit);

	return text_ends(unit, ".scope") ||
	       (number && *number && text_is(number + strspn(number, "0123456789abcdef-i"), ".service") &&
	        strpbrk(number, "0123456789"));
}

/* The logins and scripts that these services start stay in their cgroups, unless pam_systemd moves them. */
static bool runs_commands_of_users(const char *unit)
{
	static const char *const names[] = {
		"ssh", "sshd",  "dropbear",     "cron",          "crond",           "cronie", "anacron",
		"atd", "getty", "serial-getty", "console-getty", "container-getty", "user"};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *rest = text_after(unit, names[i]);

		if (text_is(rest, ".service") || text_after(rest, "@"))
			return true;
	}
	return false;
}

static bool is_workload_by_name(const char *unit)
{
	return unit && !is_ad_hoc(unit) && !runs_commands_of_users(unit);
}

static bool is_job_of_workload(const struct chain_node *node)
{
	return node->type == NODE_JOB && !is_ad_hoc(node->unit);
}

/* sshd and cron wait for the commands that they start, so as victims they show nothing about the service. */
static bool is_hung_daemon(const struct chain_node *node, bool victim)
{
	return !victim && runs_commands_of_users(node->unit) &&
	       text_in(path_name(node->exe), "sshd", "dropbear", "cron", "crond", "atd");
}

static const char *workload_of_node(struct arena *arena, const struct chain_node *node, bool victim)
{
	const char *pod = node_pod(arena, node), *container = node_container(arena, node);

	if (pod || container)
		return arena_printf(arena, "%s %s", pod ? "pod" : "container", pod ?: container);
	if (node->pid == 1 && text_is(node->unit, "init.scope"))
		return "systemd";
	if (node_type_has(node->type, OF_SYSTEMD))
		return is_ad_hoc(node->unit) ? NULL : node->unit;
	return is_workload_by_name(node->unit) || is_hung_daemon(node, victim) ? node->unit : NULL;
}

const char *finding_workload(struct arena *arena, const struct finding *finding)
{
	const char *first = NULL;

	vec_foreach(link, &finding->chain) {
		const struct chain_node *ends[] = {&link->from, &link->to};

		for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
			const char *workload = workload_of_node(arena, ends[i], link->victim);

			if (workload && text_is(ends[i]->unit, finding->unit ?: ""))
				return workload;
			first = first ?: workload;
		}
	}
	if (first || is_workload_by_name(finding->unit))
		return first ?: finding->unit;
	/* A long chain is cut short, but the units are complete. */
	vec_foreach(unit, &finding->units)
		if (is_workload_by_name(*unit))
			return *unit;
	return NULL;
}

static bool holds_up_job(const struct finding *finding)
{
	vec_foreach(link, &finding->chain)
		if (is_job_of_workload(&link->from) || is_job_of_workload(&link->to))
			return true;
	return false;
}

static bool has_waiter_for_lock(const struct finding *finding)
{
	vec_foreach(link, &finding->chain)
		if (link->to.type == NODE_LOCK)
			return true;
	return false;
}

/* Whether something is known to be held up. Some kinds are suspected only because the wait could still end,
 * and others because it could be normal: only the latter are mere suspicions. */
static bool holds_something_up(const struct finding *finding)
{
	bool proven = finding->certainty == CERTAINTY_PROVEN;

	switch (finding->kind) {
	case KIND_STOPPED_HOLDER:
	case KIND_LEAKED_DESCRIPTOR:
	case KIND_UNANSWERED_PROMPT:
	case KIND_KERNEL_STALL:
	case KIND_JOB_CYCLE:
	case KIND_JOB_STALLED:
	case KIND_JOB_DROPPED:
	case KIND_UNIT_ABANDONED:
	case KIND_RESTART_LOOP:
		return true;
	case KIND_INHERITED_LOCK:
	case KIND_SELF_DEADLOCK:
	case KIND_DEAD_OWNER:
	case KIND_LOCK_CYCLE:
	case KIND_PEER_STALLED:
	case KIND_TIMER_STARVED:
		return proven || holds_up_job(finding);
	case KIND_FORK_LOCK_LEAK:
		return (proven && has_waiter_for_lock(finding)) || holds_up_job(finding);
	case KIND_FORK_UNLOCK_UNPAIRED:
	case KIND_MALLOC_INIT_RACE:
	case FINDING_KINDS:
		break;
	}
	return false;
}

enum severity finding_severity(const struct finding *finding)
{
	cleanup(arena_free) struct arena arena = {};

	if (finding->certainty == CERTAINTY_RISK)
		return SEVERITY_INFO;
	return holds_something_up(finding) && finding_workload(&arena, finding) ? SEVERITY_CRITICAL
	                                                                        : SEVERITY_WARNING;
}
