#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "output/state/ledger.h"

/* Returns whether the sighting is to be told. */
static bool see(struct ledger *ledger, struct finding finding)
{
	bool owed;

	finding.id = finding.fingerprint = "0000000000000001";
	ledger_update(ledger, &(struct verdict){.origin.now = HOUR, .findings = {&finding, 1, 1}});
	assert_int_equal(ledger->entries.count, 1);
	owed = ledger->entries.items->owed_to_console;
	ledger->entries.items->owed_to_console = false;
	return owed;
}

static void since_only_moves_back_and_not_for_jitter(unused void **state)
{
	static const struct {
		nsec_t seen, kept;
		bool seen_is_bound, kept_is_bound;
	} steps[] = {
		{0, HOUR, false, true},
		{HOUR + MINUTE, HOUR, false, true},
		{HOUR - MSEC, HOUR - MSEC, false, false},
		{HOUR - 2 * MSEC, HOUR - MSEC, false, false},
		{MINUTE, MINUTE, true, true},
	};
	struct ledger ledger = {};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		assert_int_equal(
			see(&ledger, (struct finding){.since = steps[i].seen,
		                                      .since_is_lower_bound = steps[i].seen_is_bound}),
			i == 0);
		assert_int_equal(ledger.entries.items->finding.since, steps[i].kept);
		assert_int_equal(ledger.entries.items->finding.since_is_lower_bound, steps[i].kept_is_bound);
	}
	arena_free(&ledger.arena);
}

static void a_timeline_gives_way_only_to_one_that_extends_it(unused void **state)
{
	struct event events[] = {{.time = MINUTE}, {.time = 2 * MINUTE}, {.time = 3 * MINUTE}};
	struct ledger ledger = {};

	see(&ledger, (struct finding){.timeline = {events, 1, 1}});
	see(&ledger, (struct finding){});
	see(&ledger, (struct finding){.timeline = {events + 1, 2, 2}});
	assert_int_equal(ledger.entries.items->finding.timeline.count, 1);
	see(&ledger, (struct finding){.timeline = {events, 3, 3}});
	assert_int_equal(ledger.entries.items->finding.timeline.count, 3);
	arena_free(&ledger.arena);
}

static void news_brings_its_events_to_the_kept_timeline(unused void **state)
{
	struct event events[] = {{.time = MINUTE}, {.time = 2 * MINUTE}, {.time = 3 * MINUTE}};
	struct ledger ledger = {};

	see(&ledger, (struct finding){.certainty = CERTAINTY_SUSPECTED, .timeline = {events, 2, 2}});
	see(&ledger, (struct finding){.certainty = CERTAINTY_PROVEN, .timeline = {events + 1, 2, 2}});
	assert_int_equal(ledger.entries.items->finding.timeline.count, 3);
	assert_int_equal(ledger.entries.items->finding.timeline.items[2].time, 3 * MINUTE);
	arena_free(&ledger.arena);
}

static void threads_and_units_count_as_victims(unused void **state)
{
	struct link link = {.from.count = 5, .victim = true};
	struct finding finding = {.chain = {&link, 1, 1}};
	const char *unit = "b.service";
	struct ledger ledger = {};

	assert_true(see(&ledger, finding));
	link.from.count = 4;
	assert_false(see(&ledger, finding));
	link.from.count = 6;
	assert_true(see(&ledger, finding));
	finding.units = (string_vec){&unit, 1, 1};
	assert_true(see(&ledger, finding));
	assert_false(see(&ledger, finding));
	arena_free(&ledger.arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(since_only_moves_back_and_not_for_jitter),
		cmocka_unit_test(a_timeline_gives_way_only_to_one_that_extends_it),
		cmocka_unit_test(news_brings_its_events_to_the_kept_timeline),
		cmocka_unit_test(threads_and_units_count_as_victims),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
