/* Decides what is a gap, when a command cannot be followed: its name is unknown, its file is missing, or it
 * is compiled. */
#include "audit/shell/shell.h"
#include "base/text.h"

/* Programs that print quoted NAME=value pairs for a shell to evaluate, and the words that make them do so. */
static const struct {
	const char *names;
	const char *words;
} assignment_printers[] = {
	{"lsblk findmnt", "-P --pairs"}, {"lvs vgs pvs lvm", "--nameprefixes"},
	{"blkid", "export udev"},        {"udevadm mdadm", "--export"},
	{"apt-config", "shell"},
};

bool command_prints_assignments(struct shell *shell, struct command command)
{
	const char *name = path_name(command.words[0]);
	struct command operands = command_skip(command, 1);
	command_option_vec options;

	for (size_t i = 0; i < ARRAY_SIZE(assignment_printers); i++)
		for (size_t j = 1; j < command.count && name_is_listed(name, assignment_printers[i].names);
		     j++)
			if (name_is_listed(command.words[j], assignment_printers[i].words))
				return true;
	if (!shell->context.reads_assignments || !text_in(name, "grep", "head", "tail", "sort", "uniq"))
		return false;
	/* These pass on whole lines of their input, unless they are given a file. */
	options = command_take_options(shell->arena, &operands, "", true);
	return operands.count == text_is(name, "grep") &&
	       !command_option(&options, "-o --only-matching -c -e -f -r -R");
}

static bool has_job_verb(struct command words)
{
	for (size_t i = 0; i < words.count; i++)
		if (shell_word_is_job_verb(words.words[i]))
			return true;
	return false;
}

/* Whether one of the words begins a call, or is a shell's -c followed by one. */
static bool holds_call(struct command words)
{
	for (size_t i = 1; i < words.count; i++) {
		if (text_is(words.words[i - 1], "-c") && text_asks_for_jobs(words.words[i]))
			return true;
		if (program_asks_for_jobs(path_name(words.words[i])))
			return has_job_verb(command_skip(words, i + 1));
	}
	return false;
}

static bool runs_elsewhere(struct command command)
{
	for (size_t i = 1; i < command.count; i++)
		if (text_in(command.words[i], "/", "localhost", "root@localhost", "127.0.0.1", ".host"))
			return false;
	return name_is_listed(path_name(command.words[0]), "ssh docker podman lxc kubectl machinectl chroot");
}

void shell_note_arguments(struct shell *shell, struct command command)
{
	const char *name = path_name(command.words[0]);

	if (!text_in(name, "logger", "wall", "grep") && holds_call(command) && !runs_elsewhere(command) &&
	    !strstr(command_join(shell->arena, command, " "), "--no-block"))
		shell_gap(shell, NULL,
		          arena_printf(shell->arena, "whether %s waits for systemctl is not known", name));
}

/* The distribution's scripts keep all sorts of tools in variables, so in those an unknown name is a gap only
 * if an argument is a job verb such as "restart". */
void shell_note_unknown_name(struct shell *shell, struct command command, enum script_use use)
{
	struct command arguments = command_skip(command, 1);

	if (use == SCRIPT_SOURCED)
		variables_doubt(&shell->variables);
	arguments.count -= !!arguments.count;
	if (!shell->context.packaged || has_job_verb(arguments))
		shell_gap(shell, NULL, "which program or script is run cannot be worked out");
}

static bool in_system_folder(const char *path)
{
	const char *rest = text_after(path, "/usr") ?: path;

	return !strchr(path, '/') || text_after(rest, "/bin/") || text_after(rest, "/sbin/") ||
	       text_after(rest, "/lib/systemd/");
}

/* Whether the missing file is one that a package leaves for the administrator to supply: a hook that its own
 * code can do without, or a file of settings. */
static bool is_left_to_host(struct shell *shell, const char *path, enum script_use use, bool is_optional)
{
	const char *caller = text_after(shell->context.place.file, shell->library->tree->root);
	bool is_settings = use == SCRIPT_SOURCED && text_after(path, "/etc/") &&
	                   (text_after(path, "/etc/default/") || text_after(path, "/etc/sysconfig/") ||
	                    text_ends(path, ".conf"));

	if (!caller || !(path_is_packaged(caller) || text_after(caller, "/etc/cron.")))
		return false;
	return is_settings || (is_optional && shell->context.in_script &&
	                       (text_after(path, "/etc/") || !path_is_packaged(path)));
}

/* On a whole system, a file that the script tests for is optional. A partial tree also lacks the system's
 * programs, which does not matter, since they are not what is being deployed. */
static bool absence_matters(struct shell *shell, const char *path, enum script_use use, bool is_optional)
{
	bool is_script = use != SCRIPT_EXECUTED || text_ends(path, ".sh") || text_ends(path, ".bash");
	bool is_daemon = shell_awaits_ready(shell) && !shell->context.in_script;

	if (!is_script && (is_daemon || in_system_folder(path)))
		return false;
	if (shell->library->tree->partial)
		return !is_optional || use != SCRIPT_SOURCED;
	return !is_optional && !shell->context.packaged && !shell->unit->conditional;
}

void shell_note_missing_file(struct shell *shell, const char *written, const char *path, enum script_use use,
                             int error)
{
	const struct tree *tree = shell->library->tree;
	bool is_optional = table_get_string(&shell->tested_paths, written);
	const char *shown = path[0] == '/' ? tree_outside_path(tree, shell->arena, path) : path;
	const char *detail = arena_printf(shell->arena, "cannot be read: %s", read_problem(error));

	/* A path such as /settings comes from a variable that we took to be empty. */
	if (use == SCRIPT_SOURCED && (tree->partial || error != -ENOENT) && strrchr(path, '/') != path)
		variables_doubt(&shell->variables);
	if (error == -ENOENT && !absence_matters(shell, path, use, is_optional))
		return;
	if (error != -ENOENT || !tree->partial)
		shell_gap(shell, shown, detail);
	else
		shell_add_gap(shell, (struct gap){GAP_NOT_EXAMINED, shown, detail,
		                                  "if the host has this file, add it to the tree, or unpack "
		                                  "there the package that has it",
		                                  .blind = !is_left_to_host(shell, path, use, is_optional)});
}
