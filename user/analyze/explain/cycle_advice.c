#include "analyze/explain/cycle_advice.h"

#include "analyze/explain/lock_finding.h"
#include "analyze/graph/describe.h"
#include "base/text.h"

/* What a cycle is made of. Each pointer is to the first node of its sort, or NULL. */
struct shape {
	const struct node *full;  /* a pipe or socket that a thread waits to write to */
	const struct node *empty; /* one that a thread waits to read from */
	const struct node *lock;
	const struct node *parent; /* a thread that waits for a child */
	const struct node *joiner;
	int fulls, empties, locks;
	bool through_fork;
};

static void add_to_shape(struct shape *shape, const struct node *node)
{
	if (node->type == NODE_THREAD) {
		if (node->thread->wait.kind == WAIT_CHILD || node->role == ROLE_AWAITS_SIGCHLD)
			shape->parent = shape->parent ?: node;
		else if (node->edges.items[0].to->type == NODE_THREAD)
			shape->joiner = shape->joiner ?: node;
		vec_foreach(frame, &node->thread->stack.frames)
			shape->through_fork |= text_is(frame->function, "fork");
	} else if (node_type_has(node->type, IS_LOCK)) {
		/* Each waiter for a file's lock can have a node of its own. */
		shape->locks +=
			!shape->lock || !node->awaited || !shape->lock->awaited ||
			node->awaited->descriptor.inode != shape->lock->awaited->descriptor.inode ||
			node->awaited->descriptor.lock.start != shape->lock->awaited->descriptor.lock.start;
		shape->lock = shape->lock ?: node;
	} else if (node->awaited && node->awaited->for_writing && !node->awaited->for_hangup) {
		shape->full = shape->full ?: node;
		shape->fulls++;
	} else if (node->awaited) {
		shape->empty = shape->empty ?: node;
		shape->empties++;
	}
}

/* The process in the cycle that has the other end. */
static const struct process *far_process(const struct node *node)
{
	vec_foreach(edge, &node->edges)
		if (!edge->is_weak && edge->to->process && edge->to->solved.root == node->solved.root)
			return edge->to->process;
	return node->solved.waiters.items[0]->process;
}

static const char *who(struct arena *arena, const struct process *process)
{
	return arena_printf(arena, "pid %d (%s)", process->pid, process->name);
}

static const char *name_of(struct analysis *analysis, const struct node *node)
{
	return describe_node(analysis, node).name;
}

static const char *for_full(struct analysis *analysis, const struct shape *shape)
{
	struct arena *arena = analysis->arena;
	const char *name = name_of(analysis, shape->full), *reader = who(arena, far_process(shape->full));

	if (shape->fulls > 1)
		return shape->full->type == NODE_SOCKET ? "each side sends everything before it receives, "
		                                          "and the buffers are full: receive while "
		                                          "sending, with poll() or a second thread, or let "
		                                          "only one side send at a time"
		                                        : "each side writes everything before it reads, and "
		                                          "the pipes are full: read while writing, "
		                                          "with poll() or a second thread";
	if (shape->lock)
		return arena_printf(arena, "release %s before writing to %s, or read that without the lock",
		                    name_of(analysis, shape->lock), name);
	if (shape->empty)
		return arena_printf(
			arena,
			"make %s read %s too while it waits for other input, with poll() or a second "
			"thread; or send that output to a file",
			reader, name);
	if (shape->parent)
		return arena_printf(
			arena,
			"make %s drain %s: read the child's output before, or along with, the wait "
			"for its exit; or send that output to a file",
			reader, name);
	return arena_printf(
		arena,
		"%s fills %s, which only it reads: read it in a thread that does not wait for the "
		"writer, or write without blocking",
		reader, name);
}

/* "descriptor 4", if the process's descriptors have been read. */
static const char *write_end(struct arena *arena, const struct node *pipe, const struct process *holder)
{
	vec_foreach(held, &holder->descriptors.held)
		if (held->inode == pipe->awaited->descriptor.inode &&
		    held->writes != pipe->awaited->for_writing)
			return arena_printf(arena, " (descriptor %d)", held->fd);
	return "";
}

/* Of several empty pipes, the one that a parent could close: its child then sees the end of its input. */
static const struct node *pipe_to_close(const struct finding_builder *builder, const struct node *first)
{
	vec_foreach(node, &builder->lead->solved.root->nodes)
		if ((*node)->type == NODE_PIPE &&
		    (*node)->solved.waiters.items[0]->process->parent == far_process(*node)->pid)
			return *node;
	return first;
}

static const char *for_empty(struct analysis *analysis, const struct finding_builder *builder,
                             const struct shape *shape)
{
	struct arena *arena = analysis->arena;
	const struct node *node = pipe_to_close(builder, shape->empty);
	const struct process *holder = far_process(node);
	const char *name = name_of(analysis, node), *close;

	if (shape->lock)
		return arena_printf(
			arena, "release %s before waiting on %s, as the other side needs the lock to answer",
			name_of(analysis, shape->lock), name);
	if (node->awaited->peer.unaccepted)
		return arena_printf(
			arena,
			"make %s accept connections in a thread or process that does not wait for its "
			"clients",
			who(arena, holder));
	if (node->type == NODE_SOCKET && shape->empties > 1)
		return "each side waits for the other to send: flush or complete the request before waiting "
		       "for the answer, mark its end with shutdown(SHUT_WR) or a length, and give the "
		       "receive a timeout";
	if (node->type == NODE_SOCKET)
		return arena_printf(
			arena, "make %s answer on %s, or shut it down, before it waits for the other side",
			who(arena, holder), name);
	close = arena_printf(arena, "make %s close its %s end of %s%s", who(arena, holder),
	                     node->awaited->for_writing ? "read" : "write", name,
	                     write_end(arena, node, holder));
	if (shape->empties > 1)
		return arena_printf(arena,
		                    "%s before it reads the answer; if more is to follow, flush after each "
		                    "message on both sides",
		                    close);
	return arena_printf(arena,
	                    "%s before it waits: the other end stays open until every copy is closed, so "
	                    "also open pipes with O_CLOEXEC",
	                    close);
}

static const char *for_one_lock(struct analysis *analysis, const struct shape *shape)
{
	struct arena *arena = analysis->arena;
	const char *name = name_of(analysis, shape->lock);

	if (shape->lock->type == NODE_FILE_LOCK && shape->parent)
		return arena_printf(
			arena,
			"do not take %s again in a command that runs under it: drop the inner lock, or "
			"pass down the descriptor that holds it and lock that, as in `flock 9`",
			name);
	if (shape->lock->type == NODE_FILE_LOCK)
		return arena_printf(
			arena,
			"release %s before asking for it exclusively, or take it exclusively from the "
			"start: two holders cannot both upgrade",
			name);
	if (shape->lock->has_no_owner)
		return arena_printf(arena, "release %s before taking it again%s", name,
		                    shape->joiner ? ", and before joining a thread that needs it" : "");
	return arena_printf(arena, "release %s before waiting for a %s that needs it", name,
	                    shape->parent ? "child" : "thread");
}

const char *cycle_advice(struct analysis *analysis, const struct finding_builder *builder)
{
	struct shape shape = {};

	vec_foreach(node, &builder->lead->solved.root->nodes)
		add_to_shape(&shape, *node);
	if (shape.full)
		return for_full(analysis, &shape);
	if (shape.empty)
		return for_empty(analysis, builder, &shape);
	if (shape.through_fork)
		return "make the pthread_atfork handlers take their locks in the order that the rest of the "
		       "program uses";
	if (shape.locks == 1)
		return for_one_lock(analysis, &shape);
	if (!shape.locks)
		return "let only one thread, such as the one that started the others, wait for threads to "
		       "end";
	return shape.parent || (shape.joiner && !shape.lock->has_no_owner)
	               ? "take these locks in one order everywhere, and hold none of them while waiting for "
	                 "a thread or a child"
	               : "take these locks in one order everywhere, or release the first before taking the "
	                 "second";
}
