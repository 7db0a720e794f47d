#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "output/state/accept.h"

#define PRINT "00c0ffee00c0ffee"
#define END_OF_2030 (1924992000 * SECOND)

static const char *parse(struct accept_list *list, const char *content, struct arena *arena)
{
	return accept_parse(list, "list", content, strlen(content), arena);
}

static void every_spelling_expires_at_the_same_instant(unused void **state)
{
	static const char *const spellings[] = {
		PRINT " 2030-12-31 known\n",
		PRINT " 2030-12-31",
		"\xef\xbb\xbf" PRINT " 2030-12-31\r\n",
		"# ours\r\r  00C0FFEE00C0FFEE\t2030-12-31  # known\r",
		PRINT "\xc2\xa0"
		      "2030-12-31\xc2\xa0known",
		PRINT ",2030-12-31,known, really",
		"\"" PRINT "\";\"2030-12-31\";\"known\"",
		PRINT " 2030-12-31#known",
		PRINT " 2030-12-31: caf\xe9",
		PRINT " 2030-12-31\n" PRINT " 2020-01-01\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		cleanup(arena_free) struct arena arena = {};
		struct accept_list list = {};

		assert_string_equal(parse(&list, spellings[i], &arena) ?: "", "");
		assert_true(accept_covers(&list, PRINT, END_OF_2030 - 1));
		assert_false(accept_covers(&list, PRINT, END_OF_2030));
		assert_false(accept_covers(&list, "00c0ffee00c0ffef", 0));
		arena_free(&list.arena);
	}
}

static void a_reason_is_not_a_date(unused void **state)
{
	static const char *const lines[] = {PRINT,
	                                    PRINT " 3 hosts",
	                                    PRINT " OPS-1234",
	                                    PRINT " # 31/12/2030",
	                                    PRINT " 3rd-party bug",
	                                    PRINT " 2 marketing hosts",
	                                    PRINT "#known"};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		cleanup(arena_free) struct arena arena = {};
		struct accept_list list = {};

		assert_string_equal(parse(&list, lines[i], &arena) ?: "", "");
		assert_true(accept_covers(&list, PRINT, INT64_MAX));
		arena_free(&list.arena);
	}
}

static void a_bad_line_names_itself_and_changes_nothing(unused void **state)
{
	static const char *const lines[] = {
		"c0ffee",
		PRINT "0",
		PRINT " 31/12/2030",
		PRINT " 31.12.2030",
		PRINT " 20301231",
		PRINT " 2030-02-30",
		PRINT " 30-12-31",
		PRINT " Dec 31 2030",
		PRINT " 31 December 2030",
		PRINT " 31-Dec-2030",
		PRINT " until=2030-12-31",
		PRINT " until 2030-12-31",
		PRINT " 2030-12-31T10:00",
	};
	cleanup(arena_free) struct arena arena = {};
	struct accept_list list = {};

	assert_null(parse(&list, PRINT, &arena));
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const char *problem =
			parse(&list, arena_printf(&arena, "1111111111111111\r\n\r\n%s", lines[i]), &arena);

		assert_string_equal(problem ? arena_strndup(&arena, problem, 7) : lines[i], "list:3:");
	}
	assert_non_null(strstr(accept_parse(&list, "list",
	                                    "\xff\xfe"
	                                    "0\0",
	                                    4, &arena),
	                       "UTF-16"));
	assert_non_null(strstr(accept_parse(&list, "list", "#\n\0", 3, &arena), "list:2: there is a NUL"));
	assert_true(accept_covers(&list, PRINT, 0));
	assert_false(accept_covers(&list, "1111111111111111", 0));
	arena_free(&list.arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_expires_at_the_same_instant),
		cmocka_unit_test(a_reason_is_not_a_date),
		cmocka_unit_test(a_bad_line_names_itself_and_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
