#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "target/live/proc_text.h"

static void a_clock_id_is_not_taken_for_a_timer_id(unused void **state)
{
	static const char timers[] = "ID: 2\nsignal: 10/0\nnotify: signal/pid.7\nClockID: 0\n"
				     "ID: 1\nsignal: 12/0\nnotify: none/pid.7\nClockID: 1\n"
				     "ID: 0\nsignal: 14/0\nnotify: signal/pid.7\nClockID: 3\n";
	static const struct timer_signal wanted[] = {{2, 10}, {1, 0}, {0, 14}};
	const char *entry = timers;
	struct timer_signal timer;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		entry = proc_parse_timer(entry, &timer);
		assert_non_null(entry);
		assert_memory_equal(&timer, &wanted[i], sizeof(timer));
	}
	assert_null(proc_parse_timer(entry, &timer));
}

static void a_lock_is_read_from_its_own_line(unused void **state)
{
	struct file_lock lock;

	assert_true(proc_parse_lock("1: POSIX  ADVISORY  WRITE 700 08:01:42 5 EOF\nlock:\t2: FLOCK", &lock));
	assert_true(lock.per_process && lock.exclusive && lock.start == 5 && lock.last == UINT64_MAX);
	assert_false(proc_parse_lock("1: POSIX  ADVISORY  WRITE 700 08:01:42\nlock:\t2: FLOCK", &lock));
	assert_false(proc_parse_lock("1: LEASE  ACTIVE    READ 700 08:01:42 0 EOF\n", &lock));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_clock_id_is_not_taken_for_a_timer_id),
		cmocka_unit_test(a_lock_is_read_from_its_own_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
