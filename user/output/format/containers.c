#include "output/format/containers.h"

#include "model/container.h"

const char *container_phrase(struct arena *arena, const struct chain_node *node)
{
	const char *container = node_container(arena, node), *pod = node_pod(arena, node);

	if (container && pod)
		return arena_printf(arena, "container %s of pod %s", container, pod);
	if (container || pod)
		return arena_printf(arena, "%s %s", pod ? "pod" : "container", pod ?: container);
	return NULL;
}

static void add_sentence(struct arena *arena, struct told *told, const struct chain_node *node,
                         string_vec *sentences)
{
	const char *phrase = container_phrase(arena, node);

	if (phrase && tell_text(told, phrase))
		vec_push(arena, sentences, arena_printf(arena, "%s is in %s", node->name, phrase));
}

string_vec container_sentences(struct arena *arena, struct told *told, const struct chain_node *first,
                               const link_vec *chain)
{
	cleanup(told_free) struct told here = {};
	string_vec sentences = {};

	told = told ?: &here;
	if (first)
		add_sentence(arena, told, first, &sentences);
	vec_foreach(link, chain) {
		add_sentence(arena, told, &link->from, &sentences);
		add_sentence(arena, told, &link->to, &sentences);
	}
	return sentences;
}
