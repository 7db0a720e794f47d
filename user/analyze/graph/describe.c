#include "analyze/graph/describe.h"

#include "base/text.h"

enum {
	LONGEST_TITLE = 60
};

struct party party_of_process(struct analysis *analysis, const struct process *process)
{
	const struct identity *identity = &process->identity;

	analysis_relatives(analysis, process);
	analysis_has_identity(analysis, process);
	return (struct party){PARTY_PROCESS,
	                      arena_printf(analysis->arena, "pid %d (%s)", process->pid, process->name),
	                      .pid = process->pid,
	                      .ns_pid = process->ns_pid,
	                      .exe = identity->exe,
	                      .command = identity->command,
	                      .cgroup = identity->cgroup,
	                      .container_id = identity->container_id,
	                      .pod_uid = identity->pod_uid,
	                      .unit = identity->user_unit ?: identity->unit};
}

struct party party_of_thread(struct analysis *analysis, const struct process *process,
                             const struct thread *thread)
{
	struct party party = party_of_process(analysis, process);

	party.type = PARTY_THREAD;
	party.name = arena_printf(analysis->arena, "thread %d (%s)", thread->tid, thread->name);
	party.tid = thread->tid;
	if (analysis_has_stack(analysis, process, thread))
		party.stack = thread->stack;
	return party;
}

struct party party_of_unit(const char *unit)
{
	return (struct party){text_ends(unit, ".timer") ? PARTY_TIMER : PARTY_UNIT, unit, .unit = unit};
}

static struct party party_of_lock(struct analysis *analysis, const struct node *node)
{
	const struct lock_words *words =
		node->thread ? process_find_lock(node->process, node->thread->wait.address) : NULL;
	const char *variable = NULL;

	if (words && words->address == node->address &&
	    analysis_has(analysis, words->variable_fact,
	                 (struct need){NEED_LOCK_NAME, node->process->pid, .which = words->address}))
		variable = words->variable;
	return (struct party){
		PARTY_LOCK,
		!node->thread || !node->address
			? arena_printf(analysis->arena, "the %s of pid %d", node->name, node->process->pid)
			: arena_printf(analysis->arena, "%s %s%s0x%" PRIx64 " in pid %d", node->name,
	                               variable ?: "", variable ? " at " : "", node->address,
	                               node->process->pid),
		.pid = node->process->pid, .address = node->address};
}

struct party party_of_node(struct analysis *analysis, const struct node *node)
{
	switch (node->type) {
	case PARTY_THREAD:
		if (process_live_threads(node->process) > 1 || node->thread->wait.kind <= WAIT_JOIN)
			return party_of_thread(analysis, node->process, node->thread);
		return party_of_process(analysis, node->process);
	case PARTY_PROCESS:
		return party_of_process(analysis, node->process);
	case PARTY_LOCK:
		return party_of_lock(analysis, node);
	case PARTY_JOB:
		return (struct party){PARTY_JOB,
		                      arena_printf(analysis->arena, "%s job %d of %s", node->job->type,
		                                   node->job->id, node->unit),
		                      .unit = node->unit, .job = node->job->id};
	case PARTY_UNIT:
		return party_of_unit(node->unit);
	case PARTY_FILE_LOCK:
		return (struct party){PARTY_FILE_LOCK,
		                      .name = arena_printf(analysis->arena, "the lock on %s",
		                                           awaited_name(analysis->arena, node->awaited))};
	default:
		return (struct party){node->type, .name = awaited_name(analysis->arena, node->awaited)};
	}
}

const char *process_title(struct analysis *analysis, const struct process *process)
{
	const char *command = analysis_has_identity(analysis, process) ? process->identity.command : NULL;

	return arena_printf(analysis->arena, "pid %d (%.*s%s)", process->pid, LONGEST_TITLE,
	                    command ?: process->name,
	                    command && strlen(command) > LONGEST_TITLE ? "..." : "");
}

const char *awaited_name(struct arena *arena, const struct awaited *awaited)
{
	const struct descriptor *descriptor = &awaited->descriptor;

	if (descriptor->path)
		return arena_printf(arena, "%s%s", descriptor->kind == DESCRIPTOR_FIFO ? "FIFO " : "",
		                    descriptor->path);
	if (descriptor->kind == DESCRIPTOR_PIPE)
		return arena_printf(arena, "pipe %" PRIu64, descriptor->inode);
	if (awaited->peer.path)
		return arena_printf(arena, "socket %s", awaited->peer.path);
	if (awaited->peer.port)
		return arena_printf(arena, "TCP port %d", awaited->peer.port);
	if (descriptor->kind == DESCRIPTOR_UNIX_SOCKET || descriptor->kind == DESCRIPTOR_TCP_SOCKET)
		return arena_printf(arena, "socket %" PRIu64, descriptor->inode);
	return arena_printf(arena, "descriptor %d", descriptor->fd);
}

const char *unit_command(struct arena *arena, const char *verb, const char *unit)
{
	return arena_printf(arena, "systemctl %s %s%s", verb, *unit == '-' ? "-- " : "",
	                    text_shell_word(arena, unit));
}
