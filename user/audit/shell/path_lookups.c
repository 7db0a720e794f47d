/* The commands with which a script works out a path: `which` and its like, and the tools for file names. */
#include "audit/shell/shell.h"
#include "base/text.h"

static const char *program_path(struct shell *shell, const char *name, bool sees_functions)
{
	enum status is_function = sees_functions ? shell_has_function(shell, name) : STATUS_FALSE;

	if (is_function == STATUS_TRUE)
		return name;
	if (is_function == STATUS_UNKNOWN || !text_is_known(name))
		return UNKNOWN_TEXT;
	/* A host that runs units has systemctl, in one folder or another. */
	if (text_is(name, "systemctl"))
		return "/" UNKNOWN_TEXT "/systemctl";
	return arena_printf(shell->arena, LOOKUP_MARK "%s", name);
}

enum status shell_which(struct shell *shell, struct command command)
{
	const char *tool = path_name(command.words[0]);
	struct command names = command_skip(command, 1);
	command_option_vec options = command_take_options(shell->arena, &names, "", false);
	bool prints_path = text_is(tool, "which") || command_option(&options, "-v") ||
	                   (text_is(tool, "type") && command_option(&options, "-p -P"));

	for (size_t i = 0; i < names.count && shell_spend(shell, 1); i++)
		shell_print_line(shell, prints_path ? program_path(shell, names.words[i],
		                                                   command_option(&options, "-v"))
		                                    : UNKNOWN_TEXT);
	return names.count == 1 && text_is(names.words[0], "systemctl") ? STATUS_TRUE : STATUS_UNKNOWN;
}

static const char *base_name(struct shell *shell, const char *path, const char *suffix)
{
	size_t length = strlen(path);
	const char *name;

	if (!text_is_known(suffix))
		return UNKNOWN_TEXT;
	while (length && path[length - 1] == '/')
		length--;
	name = length ? path_name(arena_strndup(shell->arena, path, length)) : *path ? "/" : "";
	if (!text_ends(name, suffix) || text_is(name, suffix))
		return name;
	return arena_strndup(shell->arena, name, strlen(name) - strlen(suffix));
}

static const char *real_path(struct shell *shell, const char *path, bool only_of_link)
{
	if (tree_resolve(shell->library->tree, shell->arena, shell_absolute_path(shell, path), &path) < 0)
		return UNKNOWN_TEXT;
	return only_of_link ? arena_printf(shell->arena, LOOKUP_MARK "%s", path) : path;
}

enum status shell_path_tool(struct shell *shell, struct command command)
{
	const char *tool = path_name(command.words[0]);
	bool is_basename = text_is(tool, "basename");
	struct command paths = command_skip(command, 1);
	command_option_vec options =
		command_take_options(shell->arena, &paths, is_basename ? "-s --suffix" : "", !is_basename);
	const char *suffix = command_option(&options, "-s --suffix");
	bool only_of_link =
		text_is(tool, "readlink") &&
		!command_option(&options,
	                        "-f -e -m --canonicalize --canonicalize-existing --canonicalize-missing");

	if (is_basename && !suffix && !command_option(&options, "-a --multiple")) {
		suffix = command_word(paths, 1);
		paths.count = MIN(paths.count, 1);
	}
	for (size_t i = 0; i < MAX(paths.count, 1) && shell_spend(shell, 1 + strlen(suffix ?: "") / 16);
	     i++) {
		const char *path = without_lookup_mark(command_word(paths, i) ?: UNKNOWN_TEXT);

		if (!text_is_known(path))
			shell_print_line(shell, UNKNOWN_TEXT);
		else if (is_basename)
			shell_print_line(shell, base_name(shell, path, suffix ?: ""));
		else if (text_is(tool, "dirname"))
			shell_print_line(shell, path_folder(shell->arena, path));
		else
			shell_print_line(shell, real_path(shell, path, only_of_link));
	}
	return STATUS_UNKNOWN;
}
