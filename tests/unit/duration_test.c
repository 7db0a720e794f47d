#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/duration.h"

enum {
	REFUSED = -1
};

static void each_syntax_reads_what_its_writers_mean(unused void **state)
{
	static const struct {
		const char *text;
		nsec_t typed, in_unit_file;
	} cases[] = {
		{"90", 90 * SECOND, 90 * SECOND},
		{"1.5s", 1500 * MSEC, 1500 * MSEC},
		{"1h 30min", 90 * MINUTE, 90 * MINUTE},
		{"2 hours", 2 * HOUR, 2 * HOUR},
		{"5M", 5 * MINUTE, 5 * YEAR / 12},
		{"500MS", 500 * MSEC, REFUSED},
		{" 3s ", 3 * SECOND, REFUSED},
		{"1h30", REFUSED, HOUR + 30 * SECOND},
		{"1 2s", REFUSED, 3 * SECOND},
		{"infinity", REFUSED, DURATION_INFINITE},
		{"999y", DURATION_INFINITE, DURATION_INFINITE},
		{"", REFUSED, REFUSED},
		{"-5s", REFUSED, REFUSED},
		{"1e3", REFUSED, REFUSED},
		{"5parsecs", REFUSED, REFUSED},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		nsec_t typed = REFUSED, in_unit_file = REFUSED;

		assert_int_equal(duration_parse(cases[i].text, AS_TYPED, &typed), cases[i].typed != REFUSED);
		duration_parse(cases[i].text, IN_UNIT_FILE, &in_unit_file);
		if (typed != cases[i].typed || in_unit_file != cases[i].in_unit_file)
			fail_msg("'%s' gives %" PRId64 " and %" PRId64, cases[i].text, typed, in_unit_file);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(each_syntax_reads_what_its_writers_mean)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
