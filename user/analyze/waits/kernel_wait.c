#include "analyze/waits/kernel_wait.h"

#include "analyze/waits/handlers.h"
#include "analyze/waits/waits.h"
#include "base/text.h"

/* On a whole host, `watch` first reads a wait LEAD_TIME before it is --min-age old, to see by then whether it
 * makes progress. It reads it at the age of LATEST_READ if that is sooner, since a proven deadlock is
 * reported whatever its age. */
#define LEAD_TIME (3 * SECOND)
#define LATEST_READ (5 * SECOND)

/* The client of a FUSE mount sleeps interruptibly, in any call on a file. So does a thread in a userfault. */
static bool may_hide_kernel_wait(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (wait->deadline.form != DEADLINE_NONE)
		return false;
	if (!thread_may_wait_in_kernel(thread) || wait->kind == WAIT_NONE || wait->kind == WAIT_OPEN)
		return thread_may_wait_in_kernel(thread);
	vec_foreach(awaited, &thread->awaited)
		if (awaited->descriptor.kind == DESCRIPTOR_FILE)
			return true;
	return false;
}

static bool has_lasted(const struct analysis *analysis, const struct thread *thread, bool is_urgent)
{
	const struct snapshot *snapshot = analysis->snapshot;
	nsec_t age = is_urgent || snapshot->scoped ? 0 : MIN(snapshot->min_age - LEAD_TIME, LATEST_READ);

	return !snapshot->settle || thread->since <= analysis->now - MAX(age, snapshot->settle);
}

static bool has_fact(struct analysis *analysis, const struct process *process, const struct thread *thread,
                     struct fact fact, enum need_kind kind, bool is_due)
{
	return (fact.state || (is_due && !thread->moved)) &&
	       analysis_has(analysis, fact, (struct need){kind, process->pid, .tid = thread->tid});
}

const struct kernel_wait *kernel_wait_of(struct analysis *analysis, const struct process *process,
                                         const struct thread *thread)
{
	bool in_d_state = thread->wait.sleep == SLEEP_UNINTERRUPTIBLE;
	enum kernel_area area = thread->kernel_area;

	if (!thread->kernel_stack_fact.state &&
	    (thread->state != THREAD_ASLEEP || !(in_d_state || may_hide_kernel_wait(thread))))
		return NULL;
	if (!analysis_has_revision(analysis, REVISION_KERNEL) || process->pid == analysis->snapshot->own_pid)
		return NULL;
	/* A thread that retries never sleeps for long, so its stack must be read early to tell that
	 * it does. */
	if (!has_fact(analysis, process, thread, thread->kernel_stack_fact, NEED_KERNEL_STACK,
	              has_lasted(analysis, thread, in_d_state)) ||
	    !thread_waits_in_kernel(thread) ||
	    !has_fact(analysis, process, thread, thread->kernel_wait_fact, NEED_KERNEL_WAIT,
	              has_lasted(analysis, thread, area == AREA_NFS || area == AREA_MEMORY_LIMIT)))
		return NULL;
	return kernel_wait_at(&analysis->snapshot->kernel, thread->kernel_wait);
}

/* A reader that has long left a lock can still be named as its owner. One that holds up others is itself
 * stuck, and on something else. */
static bool may_hold_up(struct analysis *analysis, const struct kernel_wait *wait, struct known_actor actor)
{
	const struct kernel_wait *its =
		actor.thread ? kernel_wait_of(analysis, actor.process, actor.thread) : NULL;

	return its && its != wait && (!wait->lock || its->lock != wait->lock);
}

actor_vec kernel_wait_actors(struct analysis *analysis, const struct kernel_wait *wait)
{
	actor_vec actors = {};

	vec_foreach(item, &wait->actors) {
		const struct process *process =
			analysis_process(analysis, item->pid) ?: analysis_kernel_thread(analysis, item->pid);
		struct known_actor actor = {process,
		                            item->tid ? process_find_thread(process, item->tid) : NULL};

		if (process && process->threads.count && (actor.thread || !item->tid) &&
		    (!wait->actors_are_guessed || may_hold_up(analysis, wait, actor)))
			vec_push(analysis->arena, &actors, actor);
	}
	return actors;
}

/* The FUSE mount that the thread waits for directly, or NULL. */
static const struct resource *served_mount(const struct analysis *analysis, const struct kernel_wait *wait)
{
	const struct resource *mount = kernel_wait_resource(&analysis->snapshot->kernel, wait);

	return wait->kind == KERNEL_WAIT_OTHER && mount && mount->kind == RESOURCE_FUSE &&
	                       mount->servers.count
	               ? mount
	               : NULL;
}

bool kernel_wait_is_followed(struct analysis *analysis, const struct process *process,
                             const struct thread *thread)
{
	const struct kernel_wait *wait = kernel_wait_of(analysis, process, thread);

	return wait && !thread->moved && !thread->woke &&
	       (wait->actors.count || served_mount(analysis, wait));
}

static struct node *actor_node(struct analysis *analysis, struct known_actor actor)
{
	return actor.thread ? thread_node(analysis, actor.process, actor.thread)
	                    : process_node(analysis, actor.process);
}

static void expand_lock(struct analysis *analysis, struct node *lock)
{
	const struct kernel_wait *wait =
		kernel_wait_at(&analysis->snapshot->kernel, lock->waiter->kernel_wait);
	actor_vec owners = kernel_wait_actors(analysis, wait);

	lock->rule.guessed = wait->actors_are_guessed;
	if (owners.count)
		analysis_edge(analysis, lock, actor_node(analysis, *owners.items),
		              lock->rule.guessed ? "is held by readers, probably by %s" : "is held by %s");
}

/* Any process that has the connection open could answer. */
static void expand_mount(struct analysis *analysis, struct node *node)
{
	node->rule.guessed = !analysis->snapshot->sees_all_processes;
	vec_foreach(pid, &node->resource->servers) {
		const struct process *server = analysis_process(analysis, *pid);

		if (server)
			analysis_edge(analysis, node, process_node(analysis, server), "is served by %s");
		else
			node_can_move(node, MOVE_UNSEEN_HOLDER);
	}
}

/* A zombie goes only when its parent reaps it. */
static void add_namespace_edge(struct analysis *analysis, struct node *node, const struct process *member)
{
	const struct process *parent = analysis_process(analysis, member->parent);

	node->rule.needs_all = true;
	if (process_live_thread(member))
		analysis_edge(analysis, node, process_node(analysis, member),
		              "is ending its PID namespace, and waits for %s to exit");
	else if (parent)
		analysis_edge(analysis, node, process_node(analysis, parent),
		              "is ending its PID namespace, and waits for %s to reap a zombie that is in it");
}

static void add_actor_edges(struct analysis *analysis, struct node *node, const struct kernel_wait *wait)
{
	actor_vec actors = kernel_wait_actors(analysis, wait);

	node->rule.guessed = wait->actors_are_guessed;
	vec_foreach(actor, &actors) {
		if (wait->kind == KERNEL_WAIT_NAMESPACE_EXIT)
			add_namespace_edge(analysis, node, actor->process);
		else
			analysis_edge(analysis, node, actor_node(analysis, *actor),
			              kernel_wait_phrases[wait->kind]);
	}
	/* A handler can jump out of a userfault, and any thread can unmap the page. */
	if (wait->kind == KERNEL_WAIT_USERFAULT && actors.count) {
		handlers_may_free(analysis, node, node->process);
		threads_weak_edge(analysis, node, node->process);
	}
}

void kernel_wait_add_edges(struct analysis *analysis, struct node *node)
{
	const struct kernel_wait *wait = kernel_wait_of(analysis, node->process, node->thread);
	const struct resource *mount = served_mount(analysis, wait);

	if (wait->kind == KERNEL_WAIT_LOCK) {
		analysis_edge(analysis, node,
		              analysis_node(analysis, (uint64_t[3]){wait->lock},
		                            &(struct node){NODE_KERNEL_LOCK,
		                                           .name = wait->object ?: "a kernel lock",
		                                           .waiter = node->thread},
		                            expand_lock),
		              "waits for %s");
	} else if (mount) {
		node->rule.guessed = wait->resources_are_guessed || node->thread->kernel_area != AREA_FUSE ||
		                     text_is(wait->request, "SETLKW");
		analysis_edge(
			analysis, node,
			analysis_node(analysis, (uint64_t[3]){mount->device},
		                      &(struct node){NODE_MOUNT, .name = mount->name, .resource = mount},
		                      expand_mount),
			"waits for an answer from the FUSE mount %s");
	} else {
		add_actor_edges(analysis, node, wait);
	}
}

/* A FUSE client that is killed still waits for its answer, once the server has read the request. */
bool thread_can_be_killed(const struct analysis *analysis, const struct thread *thread)
{
	const struct kernel_wait *wait = kernel_wait_at(&analysis->snapshot->kernel, thread->kernel_wait);

	if (!analysis_has_revision(analysis, REVISION_KERNEL) || !thread_waits_in_kernel(thread))
		return true;
	if (thread->kernel_area == AREA_FUSE && (!wait || wait->is_taken || wait->missing))
		return false;
	if (thread->kernel_area == AREA_NAMESPACE_EXIT)
		return false;
	/* Without BPF, only the kind of wait tells. */
	return thread->is_killable || (!thread->moved && thread->wait.sleep != SLEEP_UNINTERRUPTIBLE) ||
	       thread->kernel_area == AREA_MEMORY_LIMIT || thread->wait.call == SYSCALL_vfork;
}

/* A wait that is younger than a second is most likely ordinary I/O, and the signal works when it ends. */
bool process_can_be_killed(const struct analysis *analysis, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (!thread_can_be_killed(analysis, thread) && !thread->moved &&
		    (thread->since <= analysis->now - SECOND || thread->kernel_area == AREA_FUSE))
			return false;
	return !process->is_kernel_thread;
}
