#include "analyze/graph/describe.h"

#include "base/text.h"

enum {
	LONGEST_TITLE = 60
};

struct chain_node describe_process(struct analysis *analysis, const struct process *process)
{
	const struct identity *identity = &process->identity;

	analysis_consult(analysis, process);
	analysis_has_identity(analysis, process);
	return (struct chain_node){NODE_PROCESS,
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

struct chain_node describe_thread(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread)
{
	struct chain_node shown = describe_process(analysis, process);

	shown.type = NODE_THREAD;
	shown.name = arena_printf(analysis->arena, "thread %d (%s)", thread->tid, thread->name);
	shown.tid = thread->tid;
	if (analysis_has_stack(analysis, process, thread))
		shown.stack = thread->stack;
	return shown;
}

struct chain_node describe_unit(const char *unit)
{
	return (struct chain_node){text_ends(unit, ".timer") ? NODE_TIMER : NODE_UNIT, unit, .unit = unit};
}

static struct chain_node describe_lock(struct analysis *analysis, const struct node *node)
{
	const struct lock_words *words =
		node->thread ? process_find_lock(node->process, node->thread->wait.futex.address) : NULL;
	const char *variable = NULL;

	if (words && words->address == node->address &&
	    analysis_has(analysis, words->variable_fact,
	                 (struct need){NEED_LOCK_NAME, node->process->pid, .which = words->address}))
		variable = words->variable;
	return (struct chain_node){
		NODE_LOCK,
		!node->thread || !node->address
			? arena_printf(analysis->arena, "the %s of pid %d", node->name, node->process->pid)
			: arena_printf(analysis->arena, "%s %s%s0x%" PRIx64 " in pid %d", node->name,
	                               variable ?: "", variable ? " at " : "", node->address,
	                               node->process->pid),
		.pid = node->process->pid, .address = node->address};
}

struct chain_node describe_node(struct analysis *analysis, const struct node *node)
{
	switch (node->type) {
	case NODE_THREAD:
		if (process_live_threads(node->process) > 1 || !wait_is_indefinite(&node->thread->wait) ||
		    wait_is_on_futex(&node->thread->wait))
			return describe_thread(analysis, node->process, node->thread);
		return describe_process(analysis, node->process);
	case NODE_PROCESS:
		return describe_process(analysis, node->process);
	case NODE_LOCK:
		return describe_lock(analysis, node);
	case NODE_JOB:
		return (struct chain_node){NODE_JOB,
		                           arena_printf(analysis->arena, "%s job %d of %s", node->job->type,
		                                        node->job->id, node->unit),
		                           .unit = node->unit, .job = node->job->id};
	case NODE_UNIT:
		return describe_unit(node->unit);
	case NODE_FILE_LOCK:
		return (struct chain_node){
			NODE_FILE_LOCK, .name = arena_printf(analysis->arena, "the lock on %s",
		                                             awaited_name(analysis->arena, node->awaited))};
	default:
		return (struct chain_node){node->type, .name = awaited_name(analysis->arena, node->awaited)};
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
