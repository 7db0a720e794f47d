#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collect/proc_text.h"

static void a_clock_id_is_not_taken_for_a_timer_id(unused void **state)
{
	static const char timers[] = "ID: 2\nsignal: 10/0\nnotify: signal/pid.7\nClockID: 0\n"
				     "ID: 1\nsignal: 12/0\nnotify: none/pid.7\nClockID: 1\n"
				     "ID: 0\nsignal: 14/0\nnotify: signal/pid.7\nClockID: 3\n";

	assert_int_equal(proc_parse_timer_signal(timers, 0), 14);
	assert_int_equal(proc_parse_timer_signal(timers, 1), 0);
	assert_int_equal(proc_parse_timer_signal(timers, 2), 10);
	assert_int_equal(proc_parse_timer_signal(timers, 3), 0);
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
