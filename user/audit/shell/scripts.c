/* Finding, reading and entering script files. */
#include <fcntl.h>
#include <sys/stat.h>

#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "model/shell_name.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

enum content {
	CONTENT_BINARY,
	CONTENT_SHELL,
	CONTENT_OTHER_LANGUAGE,
	CONTENT_UNREADABLE
};

struct script {
	enum content kind;
	const char *shown_path;
	const char *problem;
	uint64_t digest;
	bool asks_for_jobs;
	bool packaged;
	bool is_posix; /* its first line names sh */
	bool ignores_dependencies;
	int running;
	struct shell_script syntax;
};

struct found_program {
	const char *asked; /* its path before links are followed */
	const char *path;
	int mode; /* or a negative errno */
};

static const char usual_path[] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

static bool is_compiled(const char *outside_path)
{
	cleanup(closep) int fd = open(outside_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	char magic[4];

	return fd >= 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
	       !memcmp(magic, "\177ELF", sizeof(magic));
}

static bool names_shell(struct arena *arena, const char *text)
{
	string_vec words;

	if (!text_after(text, "#!"))
		return true;
	words = unit_file_split(arena, arena_strndup(arena, text + 2, strcspn(text + 2, "\n")));
	vec_foreach(word, &words)
		if (name_is_bourne_shell(path_name(*word)))
			return true;
	return false;
}

/* Drops a byte-order mark and makes every line end a LF. */
static char *clean_text(char *text)
{
	char *end = text;

	for (const char *at = text_after(text, BYTE_ORDER_MARK) ?: text; *at; at++)
		if (*at != '\r' || at[1] != '\n')
			*end++ = (char)(*at == '\r' ? '\n' : *at);
	*end = 0;
	return text;
}

bool path_is_packaged(const char *path)
{
	const char *rest = text_after(path, "/usr") ?: path;

	return text_after(rest, "/bin/") || text_after(rest, "/sbin/") || text_after(rest, "/lib") ||
	       text_after(path, "/usr/share/") || text_after(path, "/etc/init.d/") ||
	       text_after(path, "/etc/console-setup/");
}

static struct script load_script(struct tree *tree, const char *path, int mode)
{
	struct script script = {CONTENT_UNREADABLE, .shown_path = tree_outside_path(tree, tree->arena, path)};
	size_t size;
	char *text;
	int r;

	script.packaged = !tree->partial && path_is_packaged(path);
	if (S_ISREG(mode) && !text_after(path, "/proc/") && is_compiled(script.shown_path))
		return (struct script){.kind = CONTENT_BINARY};
	r = tree_read(tree, tree->arena, path, SCRIPT_LIMIT, &text, &size);
	if (r < 0) {
		script.problem = read_problem(r);
	} else if (strlen(text) < size) {
		script.problem = "it is UTF-16, or not text";
	} else {
		script.asks_for_jobs = text_asks_for_jobs(clean_text(text));
		script.digest = hash_bytes(text, strlen(text));
		script.ignores_dependencies = strstr(text, "--job-mode=ignore-dependencies");
		script.is_posix = text_after(text, "#!/bin/sh");
		script.kind = names_shell(tree->arena, text) ? CONTENT_SHELL : CONTENT_OTHER_LANGUAGE;
		script.syntax = shell_parse(tree->arena, script.kind == CONTENT_SHELL ? text : "", 1);
	}
	return script;
}

static struct script *find_script(struct script_library *library, const char *path, int mode)
{
	struct script *script = table_get_string(&library->scripts, path);

	if (!script) {
		script = arena_new(library->tree->arena, struct script);
		*script = load_script(library->tree, path, mode);
		table_set_string(library->tree->arena, &library->scripts, path, script);
	}
	return script;
}

bool script_ignores_dependencies(struct shell *shell, const char *name)
{
	const char *path;
	int mode = tree_resolve(shell->library->tree, shell->arena,
	                        arena_printf(shell->arena, "/usr/sbin/%s", name), &path);

	return mode > 0 && find_script(shell->library, path, mode)->ignores_dependencies;
}

const char *shell_absolute_path(struct shell *shell, const char *path)
{
	path = without_lookup_mark(path);
	if (path[0] == '/' || path[0] == UNKNOWN_TEXT[0])
		return path;
	return arena_printf(shell->arena, "%s/%s", shell_value(shell, "PWD"), path);
}

/* Such files come and go, so what a pattern matches there is unknown. */
static bool holds_runtime_data(struct arena *arena, const char *folder)
{
	const char *top = folder + strspn(folder, "/");

	return name_is_listed(arena_strndup(arena, top, strcspn(top, "/")), "proc sys run var dev tmp");
}

static void add_matches(struct shell *shell, const char *pattern, string_vec *matches)
{
	struct tree *tree = shell->library->tree;
	const char *folder = path_folder(shell->arena, pattern), *resolved;
	string_vec names = {};

	if (strpbrk(folder, UNKNOWN_TEXT "*?[") || holds_runtime_data(shell->arena, folder) ||
	    (tree_resolve(tree, shell->arena, folder, &resolved) < 0 && tree->partial)) {
		vec_push(shell->arena, matches, UNKNOWN_TEXT);
		return;
	}
	tree_list(tree, shell->arena, resolved, &names);
	vec_foreach(name, &names)
		if (shell_spend(shell, 4) && shell_match(path_name(pattern), *name) == STATUS_TRUE)
			vec_push(shell->arena, matches, arena_printf(shell->arena, "%s/%s", folder, *name));
}

string_vec shell_glob(struct shell *shell, string_vec words)
{
	string_vec matches = {};

	vec_foreach(word, &words) {
		if (strchr(*word, '/') && strpbrk(*word, "*?["))
			add_matches(shell, shell_absolute_path(shell, *word), &matches);
		else
			vec_push(shell->arena, &matches, *word);
	}
	return matches;
}

static struct found_program search_folders(struct shell *shell, const char *own_path, const char *name)
{
	char *folders = arena_printf(shell->arena, "%s:%s", own_path, usual_path);

	for (const char *folder; (folder = strsep(&folders, ":")) && shell_spend(shell, 2);) {
		struct found_program found = {.asked = arena_printf(shell->arena, "%s/%s", folder, name)};

		if (folder[0] != '/')
			continue;
		found.mode = tree_find(shell->library->tree, shell->arena, found.asked, &found.path);
		if (found.mode > 0 && S_ISREG(found.mode))
			return found;
	}
	return (struct found_program){.asked = name, .mode = -ENOENT};
}

/* A script runs the same few programs again and again, so each is searched for once. */
static struct found_program search_path(struct shell *shell, const char *name)
{
	const char *own_path = shell_value(shell, "PATH"),
		   *key = arena_printf(shell->arena, "%s/%s", name, own_path);
	struct found_program *found = table_get_string(&shell->programs, key);

	if (!found) {
		found = arena_new(shell->arena, struct found_program);
		*found = search_folders(shell, own_path, name);
		table_set_string(shell->arena, &shell->programs, key, found);
	}
	shell_spend(shell, strlen(key) / 16);
	return *found;
}

bool shell_finds_program(struct shell *shell, const char *name)
{
	return search_path(shell, name).mode > 0;
}

static enum status run_parsed(struct shell *shell, const struct shell_script *script)
{
	enum status status;

	shell->context.in_script = true;
	status = shell_run(shell, script->body);
	if (script->problem) {
		if (!shell->context.line_is_fixed)
			shell->context.place.line = script->problem_line;
		shell_gap(shell, NULL,
		          arena_printf(shell->arena, "the shell code cannot be parsed: %s", script->problem));
	}
	return status;
}

static struct shell_script parse_argument(struct shell *shell, const char *text)
{
	struct shell_script script = shell_parse(shell->arena, text, shell->context.place.line);

	if (script.problem && !text_is_known(text))
		script.problem = shell->context.packaged ? NULL : "a part of it is only known when it runs";
	return script;
}

enum status shell_run_text(struct shell *shell, const char *text)
{
	struct shell_script script;

	if (!shell_spend(shell, strlen(text)))
		return STATUS_UNKNOWN;
	script = parse_argument(shell, text);
	return run_parsed(shell, &script);
}

static void run_process(struct shell *shell, const struct shell_script *script, struct command command,
                        bool is_posix)
{
	struct shell outer = *shell;

	shell->process = (struct shell_process){.options.expands_aliases = is_posix};
	shell->locals = NULL;
	shell->variables.process++;
	shell->variables.export_all = false;
	shell->variables.history = NULL;
	variable_set(&shell->variables, "0", command.words[0]);
	variable_set(&shell->variables, "BASH_SOURCE", command.words[0]);
	variable_set(&shell->variables, "IFS", USUAL_IFS);
	shell_set_arguments(shell, command_skip(command, 1));
	run_parsed(shell, script);
	shell_leave_process(shell, &outer);
}

void shell_run_text_as_process(struct shell *shell, const char *text, struct command command)
{
	struct shell_script script;

	if (!shell_spend(shell, strlen(text)))
		return;
	script = parse_argument(shell, text);
	run_process(shell, &script, command, text_in(path_name(command.words[0]), "sh", "dash"));
}

static void source(struct shell *shell, const struct shell_script *script, struct command command)
{
	const char *outer_source = shell_value(shell, "BASH_SOURCE");
	struct variable *arguments = variable_find(&shell->variables, "@");
	struct variable_state outer_arguments = arguments->now;
	struct landing end;

	variable_set(&shell->variables, "BASH_SOURCE", command.words[0]);
	if (command.count > 1)
		shell_set_arguments(shell, command_skip(command, 1));
	landing_open(shell, &end, JUMP_RETURN);
	landing_close(shell, &end, run_parsed(shell, script));
	if (command.count > 1)
		variable_change(&shell->variables, arguments, outer_arguments);
	variable_set(&shell->variables, "BASH_SOURCE", outer_source);
}

static void enter(struct shell *shell, struct script *script, struct command command, enum script_use use)
{
	struct shell_context outer = shell->context;

	if (script->kind != CONTENT_SHELL)
		shell_note_arguments(shell, command);
	shell->context.packaged = script->packaged;
	shell->scripts_digest += script->digest;
	if (script->kind == CONTENT_UNREADABLE) {
		shell_gap(shell, script->shown_path,
		          arena_printf(shell->arena, "cannot be read: %s", script->problem));
	} else if (script->kind == CONTENT_OTHER_LANGUAGE || use == SCRIPT_FOREIGN) {
		if (script->asks_for_jobs)
			shell_gap(shell, script->shown_path,
			          "it is not a shell script, and seems to start or stop units");
	} else if (script->kind == CONTENT_SHELL && script->running < 2) {
		shell->context.place = (struct place){script->shown_path, 1};
		shell->context.line_is_fixed = false;
		shell->may_ask_for_jobs |= script->asks_for_jobs || !script->packaged;
		script->running++;
		if (use == SCRIPT_SOURCED)
			source(shell, &script->syntax, command);
		else
			run_process(shell, &script->syntax, command,
			            use == SCRIPT_EXECUTED && script->is_posix);
		script->running--;
	}
	shell->context = outer;
}

void shell_run_file(struct shell *shell, struct command command, enum script_use use)
{
	const char *written = without_lookup_mark(command.words[0]);
	struct found_program found = {shell_absolute_path(shell, written), .mode = -ENOENT};
	bool bare = !strchr(written, '/');

	if (!*written)
		return;
	/* Skip these libraries: under systemd they only define how an init script logs
	 * and starts its daemon. */
	if (text_in(written, "/lib/lsb/init-functions", "/lib/init/vars.sh", "/etc/rc.d/init.d/functions",
	            "/etc/init.d/functions"))
		return;
	if (use == SCRIPT_SOURCED && table_get_string(&shell->assignment_files, written)) {
		variables_doubt(&shell->variables);
		return;
	}
	if (!text_is_known(bare && use == SCRIPT_EXECUTED ? written : found.asked)) {
		shell_note_unknown_name(shell, command, use);
		return;
	}
	if (!bare || use != SCRIPT_EXECUTED)
		found.mode = tree_find(shell->library->tree, shell->arena, found.asked, &found.path);
	if (bare && found.mode == -ENOENT)
		found = search_path(shell, written);
	if (found.mode < 0) {
		shell_note_arguments(shell, command);
		shell_note_missing_file(shell, written, found.asked, use, found.mode);
		return;
	}
	command.words = arena_copy(shell->arena, command.words, command.count * sizeof(*command.words));
	command.words[0] = found.asked;
	if (!text_is(found.path, "/dev/null"))
		enter(shell, find_script(shell->library, found.path, found.mode), command, use);
}
