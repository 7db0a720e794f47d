#include "output/format/answer_text.h"

#include "base/text.h"
#include "model/shell_name.h"
#include "output/format/containers.h"
#include "output/format/prose.h"

enum {
	MOST_LINKS = 10,
	MOST_STACKS = 3,
	MOST_NOTES = 4,
	FURTHER_ROWS = 8, /* no further answer begins after so many rows of them */
	FURTHER_LINKS = 3,
	MOST_RESTING = 4
};

typedef VEC(const struct chain_node *) node_vec;

static void add_if_stack(struct arena *arena, node_vec *nodes, const struct chain_node *node)
{
	if (node->stack.frames.count)
		vec_push(arena, nodes, node);
}

/* A shell that waits for its child has a stack that says nothing more. */
static bool only_waits_for_child(const struct answer *answer, const struct link *link)
{
	if (!node_type_has(link->to.type, IS_TASK) || link->to.pid == link->from.pid ||
	    link->from.pid == answer->cause_node.pid)
		return false;
	return executable_is_shell(path_name(link->from.exe));
}

/* In a cycle every thread's stack matters. Otherwise it is two: the first that says why it waits, or one that
 * is inside the kernel, and the last. */
static node_vec stacks_that_matter(struct arena *arena, const struct answer *answer)
{
	node_vec nodes = {};

	vec_foreach(link, &answer->chain) {
		bool is_head = link == answer->chain.items && !link->from.stack.frames.count;

		if (!only_waits_for_child(answer, link))
			add_if_stack(arena, &nodes, is_head ? &answer->thread : &link->from);
	}
	add_if_stack(arena, &nodes, &answer->cause_node);
	if (!nodes.count || !answer->chain.count)
		add_if_stack(arena, &nodes, &answer->thread);
	if (answer->cause != CAUSE_CYCLE && nodes.count > 2) {
		for (size_t i = nodes.count - 2; i && !nodes.items[0]->stack.frames.items->kernel; i--)
			if (nodes.items[i]->stack.frames.items->kernel)
				nodes.items[0] = nodes.items[i];
		nodes.items[1] = nodes.items[nodes.count - 1];
		nodes.count = 2;
	}
	return nodes;
}

static void print_stacks(struct printer *printer, struct told *told, const struct answer *answer)
{
	node_vec nodes = stacks_that_matter(printer->arena, answer);
	int shown = 0;

	vec_foreach(node, &nodes) {
		if (shown == MOST_STACKS || !tell_stack(told, *node))
			continue;
		printer->heading = shown++ ? NULL : "Stack";
		print_row(printer, NULL, (*node)->name);
		print_stack(printer, &(*node)->stack, true);
		print_creator(printer, *node);
	}
}

/* A link to a process does not, as it adds the command line. */
static bool chain_repeats_summary(const struct answer *answer)
{
	const struct link *link = answer->chain.items;

	return answer->chain.count == 1 && !link->guessed && !link->file &&
	       !node_type_has(link->to.type, IS_TASK) && strstr(answer->summary, link->to.name);
}

static void print_details(struct printer *printer, struct told *told, const struct answer *answer)
{
	tell_answer(told, answer);
	if (!chain_repeats_summary(answer))
		print_chain(printer, &answer->chain, MOST_LINKS);
	printer->heading = "Container";
	print_containers(printer, told, &answer->thread, &answer->chain);
	print_stacks(printer, told, answer);
	printer->heading = "Note";
	for (size_t i = 0; i < MIN(answer->notes.count, MOST_NOTES); i++)
		print_once(printer, told, answer->notes.items[i]);
	print_rest(printer, (int64_t)answer->notes.count, MOST_NOTES);
	print_unblock(printer, told, answer->unblock, answer->unblock_effect);
	printer->heading = "Fix";
	print_once(printer, told, answer->fix);
}

/* Returns how many rows it took. The end of a chain says the most, so that is the part that is shown. */
static int print_briefly(struct printer *printer, struct told *told, const struct answer *answer)
{
	struct arena *arena = printer->arena;
	const link_vec *chain = &answer->chain;
	string_vec containers = container_sentences(arena, told, &answer->thread, chain);
	int rows = 1;

	print_row(printer, NULL, prose_answer(arena, answer));
	vec_foreach(sentence, &containers)
		if (sentence < containers.items + FURTHER_LINKS) {
			print_row(printer, DIM, arena_printf(arena, "  %s", *sentence));
			rows++;
		}
	if (!tell_cause(told, answer))
		return rows;
	for (size_t i = chain->count - MIN(chain->count, FURTHER_LINKS); i < chain->count; i++) {
		const struct link *link = &chain->items[i];

		/* A chain of one link says no more than the summary. */
		if (!tell_link(told, link) || chain->count == 1)
			continue;
		print_row(printer, DIM,
		          arena_printf(arena, "  %s %s", link->from.name, prose_wait(arena, link)));
		rows++;
	}
	/* A finding gives its own advice, further down. */
	if (answer->unblock && !answer->finding && tell_unblock(told, answer->unblock, NULL)) {
		print_command(printer,
		              arena_printf(arena, "  %s",
		                           prose_unblock(arena, answer->unblock, answer->unblock_effect)));
		rows++;
	}
	return rows;
}

static void print_left_out(struct printer *printer, int64_t threads, const char *state)
{
	if (threads)
		print_row(printer, DIM,
		          arena_printf(printer->arena, "and %s more %s%s; --json lists them all",
		                       prose_number(printer->arena, threads), state,
		                       threads == 1 ? "thread" : "threads"));
}

static void print_further(struct printer *printer, struct told *told, const struct digest *digest)
{
	int64_t left_out = 0;
	int rows = 0;

	printer->heading = "Also";
	for (size_t i = 1; i < digest->active.count; i++) {
		if (told_covers(told, digest->active.items[i]))
			continue;
		if (rows < FURTHER_ROWS)
			rows += print_briefly(printer, told, digest->active.items[i]);
		else
			left_out += digest->active.items[i]->count;
	}
	print_left_out(printer, left_out, "");
}

static void print_resting(struct printer *printer, struct told *told, const struct digest *digest)
{
	int64_t left_out = 0;
	int rows = 0;

	vec_foreach(group, &digest->resting) {
		if (group->threads == 1 && told_covers(told, group->first))
			continue;
		if (rows++ < MOST_RESTING)
			print_row(printer, NULL, digest_describe(printer->arena, group));
		else
			left_out += group->threads;
	}
	print_left_out(printer, left_out, "idle or sleeping ");
}

/* Whoever asks about an idle program doubts that it is idle, so the first stack is shown as grounds. */
static void print_all_resting(struct printer *printer, struct told *told, const struct digest *digest)
{
	const struct resting *first = digest->resting.items;

	printer->heading = "Threads";
	print_resting(printer, told, digest);
	printer->heading = "Container";
	print_containers(printer, told, &first->first->thread, &first->first->chain);
	print_stacks(printer, told, first->first);
	printer->heading = "Note";
	vec_foreach(note, &first->first->notes)
		print_once(printer, told, *note);
}

void print_answers(struct printer *printer, struct told *told, const struct digest *digest)
{
	if (!digest->headline)
		return;
	print_headline(printer, printer->origin->now, BOLD, NULL, digest->headline);
	print_line_end(printer);
	if (digest->active.count) {
		print_details(printer, told, digest->active.items[0]);
		print_further(printer, told, digest);
		printer->heading = "Others";
		print_resting(printer, told, digest);
		print_line_end(printer);
	} else if (digest->resting.count) {
		print_all_resting(printer, told, digest);
		print_line_end(printer);
	}
}
