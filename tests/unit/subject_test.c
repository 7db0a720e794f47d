/* When the observation of a thread may end early. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collect/observe/subject.h"

static bool script_is_settled(nsec_t slept, nsec_t looked, nsec_t began)
{
	struct subject subject = {.thread = &(struct thread){.since = slept},
	                          .activity.rest.kind = WAIT_CHILD,
	                          .looked = looked,
	                          .began = began};

	return subject_is_settled(&subject, SECOND);
}

static void a_script_that_has_long_waited_for_its_child_is_left(unused void **state)
{
	assert_true(script_is_settled(HOUR, HOUR + MINUTE, HOUR + MINUTE));
}

/* Measuring a job comes between the look and the observation. */
static void a_late_observation_does_not_make_a_pause_long(unused void **state)
{
	assert_false(script_is_settled(HOUR, HOUR + SECOND, HOUR + MINUTE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_script_that_has_long_waited_for_its_child_is_left),
		cmocka_unit_test(a_late_observation_does_not_make_a_pause_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
