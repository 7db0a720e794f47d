/* Traps. Those that may have run at some point are all followed when their shell ends. */
#include "audit/shell/shell.h"
#include "base/text.h"

/* NULL for the signals that stop a unit, since its job has been cancelled by then. */
static const char *event_named(const char *word)
{
	const char *name = strncmp(word, "SIG", 3) == 0 ? word + 3 : word;

	if (text_in(name, "EXIT", "exit", "0"))
		return "EXIT";
	return !text_is_known(name) || name_is_listed(name, "ERR DEBUG RETURN ALRM CHLD USR1 USR2") ? name
	                                                                                            : NULL;
}

static void set_in_force(struct shell *shell, const struct trap *trap, bool in_force)
{
	struct variable_state state = {.process = shell->variables.process};

	values_add(shell->arena, &state.values, in_force ? "yes" : UNSET_VALUE);
	variable_change(&shell->variables, trap->in_force, state);
}

/* A NULL text only removes the event's trap. */
static void replace_trap(struct shell *shell, const char *event, const char *text)
{
	struct place place = shell->context.place;
	bool is_new = text;

	vec_foreach(trap, &shell->process.traps) {
		bool is_same;

		if (!shell_spend(shell, 1 + strlen(trap->text) / 256))
			return;
		if (!text_is(trap->event, event))
			continue;
		/* A loop must set the same trap again, or each round would seem to show something new. */
		is_same = text_is(text, trap->text) && trap->place.line == place.line &&
		          trap->place.file == place.file;
		is_new &= !is_same;
		if (!trap->may_run)
			set_in_force(shell, trap, is_same);
	}
	if (!is_new)
		return;
	/* The other events need no command to fail, so their traps can run at once. */
	vec_push(shell->arena, &shell->process.traps,
	         (struct trap){text, event, place, arena_new(shell->arena, struct variable),
	                       .may_run = !text_in(event, "EXIT", "ERR")});
	set_in_force(shell, &shell->process.traps.items[shell->process.traps.count - 1], true);
	shell->variables.history = shell->variables.history ?: arena_new(shell->arena, struct fork);
}

enum status shell_trap(struct shell *shell, struct command command)
{
	const char *text;

	if (text_in(command_word(command, 1), "-p", "-P", "-l"))
		return STATUS_TRUE;
	command = command_skip(command, 1 + text_is(command_word(command, 1), "--"));
	text = command.count > 1 && !text_in(command.words[0], "", "-") ? command.words[0] : NULL;
	/* `trap EVENT` is short for `trap - EVENT`. */
	for (size_t i = command.count > 1; i < command.count; i++)
		if (event_named(command.words[i]))
			replace_trap(shell, event_named(command.words[i]), text);
	return STATUS_TRUE;
}

void shell_trigger_traps(struct shell *shell)
{
	if (!shell_spend(shell, shell->process.traps.count / 16))
		return;
	vec_foreach(trap, &shell->process.traps) {
		string_vec values = variable_values(&shell->variables, trap->in_force);

		trap->may_run |= values.count > 1 || (values.count && !text_is(values.items[0], UNSET_VALUE));
	}
}

/* A trap can run at any point after it is set, so it sees every value that a variable has had since. */
void shell_run_traps(struct shell *shell)
{
	struct fork *history = take(shell->variables.history);
	struct shell_context outer = shell->context;
	const char *last_run = NULL;

	shell_trigger_traps(shell);
	if (history)
		fork_join(&shell->variables, history);
	for (size_t i = 0, count = shell->process.traps.count; i < count; i++) {
		struct trap trap = shell->process.traps.items[i];

		/* One command may have set the same text for several events. */
		if (!trap.may_run || (trap.text == last_run && trap.place.line == shell->context.place.line))
			continue;
		last_run = trap.text;
		shell->jumped = false;
		shell->context.place = trap.place;
		shell->context.line_is_fixed = true;
		shell_run_text(shell, trap.text);
	}
	shell->context = outer;
}
