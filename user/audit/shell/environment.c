/* The variables that a unit's commands start with: DefaultEnvironment=, Environment= and EnvironmentFile=. */
#include "audit/shell/shell.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	LARGEST_COPIED_FILE = 64 /* variables */
};

struct environment_file {
	string_vec assignments;
	struct table values;
};

/* Reads one value of an EnvironmentFile=, joining its quoted and continued pieces, and moves the cursor to
 * the end of its line. */
static const char *read_environment_value(struct arena *arena, const char **cursor)
{
	const char *at = *cursor + strspn(*cursor, " \t");
	bool plain = false;
	VEC(char) value = {};
	size_t kept = 0;
	char quote = 0;

	for (; *at && (quote || (*at != '\n' && *at != '\r')); at++) {
		if (quote ? *at == quote : !plain && (*at == '"' || *at == '\'')) {
			quote = (char)(quote ? 0 : *at);
			continue;
		}
		if (*at == '\\' && quote != '\'' && at[1] && *++at == '\n')
			continue;
		plain |= !quote;
		vec_push(arena, &value, *at);
		if (quote || (*at != ' ' && *at != '\t'))
			kept = value.count;
	}
	*cursor = at;
	return arena_strndup(arena, value.items ?: "", kept);
}

static void add_assignments(struct arena *arena, struct table *values, const string_vec *assignments)
{
	vec_foreach(assignment, assignments) {
		size_t length = shell_name_length(*assignment);

		if (length && (*assignment)[length] == '=')
			table_set(arena, values, *assignment, length, (char *)*assignment + length + 1);
	}
}

static struct environment_file *parse_file(struct arena *arena, const char *text)
{
	cleanup(arena_free) struct arena scratch = {};
	struct environment_file *file = arena_new(arena, struct environment_file);

	for (const char *at = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? text + 3 : text;
	     *(at += strspn(at, " \t\r\n")); at += strcspn(at, "\r\n")) {
		const char *key = arena_strndup(&scratch, at, shell_name_length(at));

		at += strlen(key) + strspn(at + strlen(key), " \t");
		if (!*key || *at != '=')
			continue;
		at++;
		vec_push(arena, &file->assignments,
		         arena_printf(arena, "%s=%s", key, read_environment_value(&scratch, &at)));
	}
	add_assignments(arena, &file->values, &file->assignments);
	return file;
}

/* NULL if it cannot be read. */
static const struct environment_file *find_file(struct shell *shell, const char *name)
{
	cleanup(arena_free) struct arena scratch = {};
	struct script_library *library = shell->library;
	struct environment_file *file;
	const char *path;
	char *text;
	int r = text_is_known(name) ? tree_find(library->tree, &scratch, name, &path) : -ENOENT;

	if (r < 0) {
		shell->variables.inherited.incomplete |=
			r != -ENOENT || library->tree->partial || !text_is_known(name);
		return NULL;
	}
	file = table_get_string(&library->environment_files, path);
	if (file)
		return file;
	if (tree_read(library->tree, &scratch, path, SCRIPT_LIMIT, &text, NULL) < 0) {
		shell->variables.inherited.incomplete = true;
		return NULL;
	}
	file = parse_file(library->tree->arena, text);
	table_set_string(library->tree->arena, &library->environment_files, path, file);
	return file;
}

static struct table *add_layer(struct shell *shell)
{
	struct table *layer = arena_new(shell->arena, struct table);

	vec_push(shell->arena, &shell->variables.inherited.layers, layer);
	return layer;
}

struct environment environment_read(struct shell *shell)
{
	struct script_library *library = shell->library;
	struct environment *environment = &shell->variables.inherited;
	struct table *own;

	if (!library->default_environment) {
		library->default_environment = arena_new(library->tree->arena, struct table);
		add_assignments(library->tree->arena, library->default_environment,
		                library->default_assignments);
	}
	vec_push(shell->arena, &environment->layers, library->default_environment);
	own = add_layer(shell);
	table_set_string(shell->arena, own, "PWD", (char *)shell->unit->directory);
	/* Scripts test whether this is empty, to learn whether systemd runs them. */
	table_set_string(shell->arena, own, "INVOCATION_ID", "0" UNKNOWN_TEXT);
	add_assignments(shell->arena, own, &shell->unit->environment);
	vec_foreach(setting, &shell->unit->environment_files) {
		const char *pattern = text_after(*setting, "-") ?: *setting;
		string_vec paths = shell_glob(shell, (string_vec){&pattern, 1, 1});

		for (size_t i = 0; i < paths.count && !tree_is_overdue(library->tree); i++) {
			const struct environment_file *file = find_file(shell, paths.items[i]);

			if (file && file->assignments.count > LARGEST_COPIED_FILE) {
				vec_push(shell->arena, &environment->layers, &file->values);
				own = add_layer(shell);
			} else if (file) {
				add_assignments(shell->arena, own, &file->assignments);
			}
		}
	}
	return *environment;
}
