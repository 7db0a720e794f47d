#include "analyze/graph/describe.h"

#include "analyze/graph/language.h"
#include "analyze/waits/socket_name.h"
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
	                           .container_name = identity->container_name,
	                           .pod_uid = identity->pod_uid,
	                           .pod_name = identity->pod_name,
	                           .pod_namespace = identity->pod_namespace,
	                           .unit = identity->user_unit ?: identity->unit};
}

/* The kernel's frames of an ordinary wait, such as one for a pipe, would tell nothing new. */
static struct stack whole_stack(struct arena *arena, const struct thread *thread, struct stack user)
{
	struct stack whole = {.complete = user.complete};

	if (!thread->kernel_stack.frames.count ||
	    (!thread_waits_in_kernel(thread) && thread->wait.kind != WAIT_NONE))
		return user;
	vec_foreach(frame, &thread->kernel_stack.frames)
		vec_push(arena, &whole.frames, *frame);
	vec_foreach(frame, &user.frames)
		vec_push(arena, &whole.frames, *frame);
	return whole;
}

struct chain_node describe_thread(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread)
{
	struct chain_node shown = describe_process(analysis, process);
	const struct language_thread *known = language_thread_of(analysis, process, thread, true);

	shown.type = NODE_THREAD;
	shown.name = thread_title(analysis->arena, process, thread);
	shown.tid = thread_is_goroutine(thread) ? 0 : thread->tid;
	shown.goroutine = known ? known->goroutine : 0;
	shown.creator = known ? known->creator : (struct stack){};
	if (thread_needs_native_frames(analysis, process, thread) &&
	    analysis_has_stack(analysis, process, thread))
		shown.stack = thread->stack;
	shown.stack =
		whole_stack(analysis->arena, thread, language_stack(analysis, process, thread, &shown.stack));
	shown.stack.complete |= process->is_kernel_thread && thread->kernel_stack.complete;
	return shown;
}

struct chain_node describe_unit(const char *unit)
{
	return (struct chain_node){text_ends(unit, ".timer") ? NODE_TIMER : NODE_UNIT, unit, .unit = unit};
}

bool thread_is_shown_as_process(const struct process *process, const struct thread *thread)
{
	return process_live_threads(process) <= 1 && wait_is_indefinite(&thread->wait) &&
	       !wait_is_on_futex(&thread->wait) && !thread_waits_in_kernel(thread);
}

struct chain_node describe_thread_node(struct analysis *analysis, const struct node *node)
{
	struct chain_node shown;

	if (!thread_is_shown_as_process(node->process, node->thread))
		return describe_thread(analysis, node->process, node->thread);
	shown = describe_process(analysis, node->process);
	/* Its native frames would only repeat its system call, but a script's say where it is. */
	shown.stack = language_stack(analysis, node->process, node->thread, &(struct stack){});
	return shown;
}

struct chain_node describe_process_node(struct analysis *analysis, const struct node *node)
{
	return describe_process(analysis, node->process);
}

struct chain_node describe_descriptor_node(struct analysis *analysis, const struct node *node)
{
	return (struct chain_node){node->type, .name = awaited_name(analysis->arena, node->awaited)};
}

struct chain_node describe_named_node(unused struct analysis *analysis, const struct node *node)
{
	return (struct chain_node){node->type, .name = node->name};
}

struct chain_node describe_kernel_lock_node(unused struct analysis *analysis, const struct node *node)
{
	return (struct chain_node){NODE_LOCK, .name = node->name};
}

struct chain_node describe_node(struct analysis *analysis, const struct node *node)
{
#define AS_FUNCTION(id, name, shape, traits, describe) [NODE_##id] = (describe),
	static struct chain_node (*const describers[NODE_TYPES])(struct analysis *, const struct node *) = {
		NODE_TYPE_TABLE(AS_FUNCTION)};

	return describers[node->type](analysis, node);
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
	if (descriptor->kind == DESCRIPTOR_UNIX_SOCKET || descriptor->kind == DESCRIPTOR_TCP_SOCKET)
		return socket_name(arena, awaited);
	return arena_printf(arena, "descriptor %d", descriptor->fd);
}

/* systemctl's own way to a user's manager, --machine=USER@, needs the user's name and systemd 248. */
const char *manager_command(struct arena *arena, const struct manager *manager, const char *arguments)
{
	if (!manager->is_user)
		return arena_printf(arena, "systemctl %s", arguments);
	return arena_printf(arena, "XDG_RUNTIME_DIR=/run/user/%d setpriv --reuid=%d systemctl --user %s",
	                    manager->uid, manager->uid, arguments);
}

const char *manager_unit_command(struct arena *arena, const struct manager *manager, const char *verb,
                                 const char *unit)
{
	return manager_command(arena, manager,
	                       arena_printf(arena, "%s %s", verb, text_shell_operand(arena, unit)));
}

const char *unit_command(struct arena *arena, const char *verb, const char *unit)
{
	return manager_unit_command(arena, &(struct manager){}, verb, unit);
}

const char *unit_title(struct arena *arena, const struct manager *manager, const char *unit)
{
	return manager->is_user ? arena_printf(arena, "%s of user %d", unit, manager->uid) : unit;
}
