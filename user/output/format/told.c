#include "output/format/told.h"

static bool printf_like(2) tell(struct told *told, const char *format, ...)
{
	const char *key;
	va_list arguments;

	if (!told)
		return true;
	va_start(arguments, format);
	key = arena_vprintf(&told->arena, format, arguments);
	va_end(arguments);
	if (table_get_string(&told->keys, key))
		return false;
	table_set_string(&told->arena, &told->keys, key, told);
	return true;
}

/* A process and its main thread count as one, since chains name either. */
static const char *node_key(struct told *told, const struct chain_node *node)
{
	if (node_type_has(node->type, IS_TASK) && !node->goroutine && (node->tid || node->pid))
		return arena_printf(&told->arena, "task %d;", node->tid ?: node->pid);
	return arena_printf(&told->arena, "%d %zu %s;", node->type, strlen(node->name), node->name);
}

static bool told_wait_of(struct told *told, const struct chain_node *node)
{
	return table_get_string(&told->waiters, node_key(told, node));
}

bool tell_link(struct told *told, const struct link *link)
{
	if (!told)
		return true;
	table_set_string(&told->arena, &told->waiters, node_key(told, &link->from), told);
	return tell(told, "link %s%s", node_key(told, &link->from), node_key(told, &link->to));
}

bool tell_stack(struct told *told, const struct chain_node *node)
{
	return !told || tell(told, "stack %s", node_key(told, node));
}

bool tell_cause(struct told *told, const struct answer *answer)
{
	if (!told)
		return true;
	/* Each member of a cycle names another node of it as the cause. */
	if (answer->cause == CAUSE_CYCLE && told_wait_of(told, &answer->cause_node))
		return false;
	return tell(told, "cause %s", node_key(told, &answer->cause_node));
}

bool tell_text(struct told *told, const char *text)
{
	return tell(told, "text %s", text);
}

bool tell_unblock(struct told *told, const char *command, const char *effect)
{
	if (command && *command)
		return tell(told, "command %s", command);
	return effect && *effect && tell_text(told, effect);
}

bool tell_answer(struct told *told, const struct answer *answer)
{
	if (!tell_cause(told, answer))
		return false;
	vec_foreach(link, &answer->chain)
		tell_link(told, link);
	return true;
}

link_vec tell_chain(struct told *told, struct arena *arena, const link_vec *chain)
{
	link_vec news = {};
	bool cause_is_whole = true;

	vec_foreach(link, chain) {
		/* A victim that stands for many adds their number. */
		if (tell_link(told, link) || (link->victim && link->from.count > 1))
			vec_push(arena, &news, *link);
		else
			cause_is_whole &= link->victim;
	}
	vec_foreach(link, &news)
		link->victim |= !cause_is_whole;
	return news;
}

bool told_covers(struct told *told, const struct answer *answer)
{
	const char *as_cause = arena_printf(&told->arena, "cause %s", node_key(told, &answer->thread));

	if (answer->count > 1)
		return false;
	return told_wait_of(told, &answer->thread) ||
	       (!answer->chain.count && table_get_string(&told->keys, as_cause));
}
