#include <fnmatch.h>

#include "audit/shell/shell_branches.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	LONGEST_PATTERN = 256
};

static enum status status_of(bool truth)
{
	return truth ? STATUS_TRUE : STATUS_FALSE;
}

enum status shell_match(const char *pattern, const char *text)
{
	if (text_is(pattern, "*"))
		return STATUS_TRUE;
	if (!text_is_known(pattern) || !text_is_known(text) || strlen(pattern) > LONGEST_PATTERN)
		return STATUS_UNKNOWN;
	return status_of(fnmatch(pattern, text, 0) == 0);
}

static enum status has_text(const char *text)
{
	if (text_after(text, LOOKUP_MARK))
		return STATUS_UNKNOWN;
	return text[strspn(text, UNKNOWN_ASSIGNMENTS)] ? STATUS_TRUE : *text ? STATUS_UNKNOWN : STATUS_FALSE;
}

static enum status compare_numbers(const char *left, const char *operation, const char *right)
{
	char *left_end, *right_end;
	long a = strtol(left, &left_end, 10), b = strtol(right, &right_end, 10);

	if (!*left || !*right || *left_end || *right_end)
		return STATUS_UNKNOWN;
	return status_of(a < b    ? text_in(operation, "-lt", "-le", "-ne")
	                 : a == b ? text_in(operation, "-eq", "-le", "-ge")
	                          : text_in(operation, "-gt", "-ge", "-ne"));
}

static enum status compare(const char *left, const char *operation, const char *right)
{
	enum status same;

	if (text_in(operation, "-eq", "-ne", "-lt", "-le", "-gt", "-ge"))
		return compare_numbers(left, operation, right);
	/* Whether the right side is a pattern depends on its quotes, which are gone. */
	if (!text_in(operation, "=", "==", "!=") || !text_is_known(left) ||
	    strpbrk(right, UNKNOWN_TEXT "*?["))
		return STATUS_UNKNOWN;
	same = status_of(text_is(left, right));
	return operation[0] == '!' ? status_negate(same) : same;
}

static enum status evaluate(struct command test)
{
	const char *first = command_word(test, 0);

	if (test.count == 1)
		return has_text(first);
	if (test.count == 2 && text_in(first, "-n", "-z"))
		return first[1] == 'n' ? has_text(test.words[1]) : status_negate(has_text(test.words[1]));
	/* Testing this folder is the usual way to ask whether systemd is running, so it is true. Tests of
	 * other files are unknown, since files come and go. */
	if (test.count == 2 && text_in(first, "-d", "-e") &&
	    text_in(test.words[1], "/run/systemd/system", "/run/systemd/system/"))
		return STATUS_TRUE;
	return test.count == 3 ? compare(first, test.words[1], test.words[2]) : STATUS_UNKNOWN;
}

enum status shell_test(struct shell *shell, struct command command)
{
	struct command test = command_skip(command, 1);

	if (test.count && command.words[0][0] == '[')
		test.count--;
	for (size_t i = 1; i < test.count; i++)
		if (text_in(test.words[i - 1], "-e", "-f", "-r", "-s", "-x", "-d"))
			table_set_string(shell->arena, &shell->tested_paths,
			                 without_lookup_mark(test.words[i]), shell);
	if (shell->process.options.ignores_case)
		return STATUS_UNKNOWN;
	if (test.count > 1 && text_is(test.words[0], "!"))
		return status_negate(evaluate(command_skip(test, 1)));
	return evaluate(test);
}
