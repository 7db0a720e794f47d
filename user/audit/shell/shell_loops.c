/* Loops. One whose number of rounds is unknown is followed until another round could show nothing new. */
#include "audit/shell/shell_branches.h"
#include "base/text.h"

enum {
	MOST_SHIFTS = 32, /* rounds that use up known arguments, and so are followed exactly */
	ROUNDS_BEFORE_UNKNOWN = 3,
	MOST_ROUNDS = 32,
};

struct loop {
	const struct shell_node *node;
	const char *item; /* of a `for`: it stands for any number of items */
	struct landing end;
};

static void run_body(struct shell *shell, const struct shell_node *node)
{
	struct landing next_round;

	landing_open(shell, &next_round, JUMP_CONTINUE);
	shell_run(shell, node->children.items[node->children.count - 1]);
	landing_close(shell, &next_round, STATUS_UNKNOWN);
}

/* `while systemctl is-active b` waits for b to stop, which needs no start job. */
static bool waits_for_success(const struct shell_node *node)
{
	const struct shell_node *list = node->children.items[0];
	const struct shell_node *last =
		list->children.count ? list->children.items[list->children.count - 1] : list;
	const struct shell_word *first =
		last->type == SHELL_SIMPLE && last->words.count ? last->words.items[0] : NULL;

	if (!first || !first->parts.count || text_in(first->parts.items[0].text, "[", "[[", "test"))
		return true;
	return last->negated != (node->type == SHELL_UNTIL);
}

static void run_round(struct shell *shell, struct loop *loop)
{
	enum status goes_on = STATUS_UNKNOWN;
	bool polling = shell->context.polling;

	if (!loop->item) {
		shell->context.polling |= waits_for_success(loop->node);
		goes_on = shell_run(shell, loop->node->children.items[0]);
		if (loop->node->type == SHELL_UNTIL)
			goes_on = status_negate(goes_on);
	}
	if (!shell->jumped && goes_on != STATUS_TRUE)
		landing_arrive(shell, &loop->end, STATUS_UNKNOWN);
	shell->jumped |= goes_on == STATUS_FALSE;
	shell->context.polling = polling || goes_on == STATUS_TRUE;
	if (!shell->jumped) {
		if (loop->item)
			variable_set(&shell->variables, loop->node->name, loop->item);
		run_body(shell, loop->node);
	}
	shell->context.polling = polling;
}

/* Each round of a loop repeats the loops inside it, so precision is given up sooner once much has been spent.
 */
static bool needs_another_round(struct shell *shell, size_t mark, int round)
{
	bool thrifty = shell->coarse || shell->steps > SHELL_EXACT_STEPS / 8;
	enum widening widening = round >= (thrifty ? 1 : ROUNDS_BEFORE_UNKNOWN) ? WIDEN_TO_UNKNOWN
	                         : round                                        ? WIDEN_TO_UNION
	                                                                        : WIDEN_NOTHING;

	return shell_spend(shell, 1 + shell->variables.trail.count - mark) &&
	       variables_end_round(&shell->variables, mark, widening, round || thrifty);
}

static void repeat(struct shell *shell, struct loop *loop)
{
	for (int round = 0, shifts = 0; round < MOST_ROUNDS;) {
		const char *arguments = shell_value(shell, "@");
		size_t mark = shell->variables.trail.count, doubted = shell->variables.doubted_until;

		run_round(shell, loop);
		if (shell->jumped)
			return;
		if (!text_is(arguments, shell_value(shell, "@")) && shifts++ < MOST_SHIFTS)
			continue;
		if (!needs_another_round(shell, mark, round) &&
		    (round || doubted == shell->variables.doubted_until))
			return;
		round++;
	}
	shell_gap(shell, NULL, "what this loop does after 32 rounds cannot be worked out");
}

enum status shell_run_while(struct shell *shell, const struct shell_node *node)
{
	struct loop loop = {.node = node};

	landing_open(shell, &loop.end, JUMP_BREAK);
	repeat(shell, &loop);
	landing_close(shell, &loop.end, STATUS_UNKNOWN);
	return STATUS_UNKNOWN;
}

static void run_item(struct shell *shell, const struct shell_node *node, const char *item)
{
	struct loop loop = {node, .item = item};

	/* A pattern matches files in the current folder, unless it was quoted in order to match units. */
	if (strpbrk(item, "*?[") && !strchr(item, '@') && !unit_name_type(item))
		loop.item = UNKNOWN_TEXT;
	if (text_is_known(item) && !strpbrk(item, "*?[")) {
		variable_set(&shell->variables, node->name, item);
		run_body(shell, node);
		return;
	}
	/* This landing is for the way on to the next item. A break leaves the whole list. */
	landing_open(shell, &loop.end, JUMP_BREAK);
	shell->process.landings[JUMP_BREAK] = loop.end.outer;
	repeat(shell, &loop);
	landing_close(shell, &loop.end, STATUS_UNKNOWN);
}

enum status shell_run_for(struct shell *shell, const struct shell_node *node)
{
	fields_vec ways = shell_expand_fields(shell, node->words.items, node->words.count, false);
	struct branches branches = branches_begin(shell);

	if (variable_find_itself(&shell->variables, node->name)->now.target)
		shell->variables.lost_reference = true;
	vec_foreach(fields, &ways) {
		string_vec items = shell_glob(shell, *fields);
		struct landing end;

		landing_open(shell, &end, JUMP_BREAK);
		for (size_t i = 0; i < items.count && !shell->jumped && shell_spend(shell, 1); i++)
			run_item(shell, node, items.items[i]);
		branches_close(shell, &branches, landing_close(shell, &end, STATUS_UNKNOWN));
	}
	branches_join(shell, &branches);
	return STATUS_UNKNOWN;
}
