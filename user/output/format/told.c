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

bool tell_link(struct told *told, const struct link *link)
{
	if (told && node_type_has(link->from.type, IS_TASK))
		table_set_number(&told->arena, &told->threads, link->from.tid ?: link->from.pid, told);
	return tell(told, "link %d %d %zu %s%s", link->from.type, link->to.type, strlen(link->from.name),
	            link->from.name, link->to.name);
}

bool tell_stack(struct told *told, const struct chain_node *node)
{
	/* A process of one thread goes by the name of either. */
	if (node->tid || node->pid)
		return tell(told, "stack of thread %d", node->tid ?: node->pid);
	return tell(told, "stack %s", node->name);
}

bool tell_cause(struct told *told, const struct chain_node *node)
{
	return tell(told, "cause %d %s", node->type, node->name);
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
	if (!tell_cause(told, &answer->cause_node))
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

bool told_of_thread(const struct told *told, const struct chain_node *thread)
{
	return table_get_number(&told->threads, thread->tid);
}
