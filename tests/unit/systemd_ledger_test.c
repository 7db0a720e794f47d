/* The orders of events that a guest cannot be made to produce on demand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/clock.h"
#include "probe/systemd/systemd_ledger.h"

#define JOB(number) (&(struct job_sighting){.time = SECOND, .id = (number), .unit = "a.service"})

static void test_a_list_does_not_undo_what_was_seen_meanwhile(void **state unused)
{
	cleanup(arena_free) struct arena arena = {};
	struct event_queue *queue = event_queue_new();
	struct systemd_ledger *ledger = systemd_ledger_new(queue);
	traced_job_vec jobs;

	systemd_ledger_queued(ledger, JOB(1)); /* its end is lost */
	systemd_ledger_queued(ledger, JOB(2));
	systemd_ledger_begin_listing(ledger);
	systemd_ledger_finished(ledger, JOB(2), "done");
	systemd_ledger_changed(ledger, &(struct job_sighting){SECOND, 3, "a.service", .running = true});
	systemd_ledger_queued(ledger, JOB(5));
	for (int id = 2; id <= 4; id++)
		systemd_ledger_listed(ledger, JOB(id));
	systemd_ledger_end_listing(ledger, true);

	jobs = systemd_ledger_jobs(ledger, &arena);
	assert_int_equal(jobs.count, 3);
	assert_true(jobs.items[0].id == 3 && jobs.items[0].running);
	assert_true(jobs.items[1].id == 4 && jobs.items[1].installed == 0);
	assert_true(jobs.items[2].id == 5 && jobs.items[2].installed == SECOND);

	systemd_ledger_begin_listing(ledger);
	systemd_ledger_end_listing(ledger, false);
	assert_int_equal(systemd_ledger_jobs(ledger, &arena).count, 3);
	systemd_ledger_free(ledger);
	event_queue_free(queue);
}

static void test_events_keep_their_order_while_a_caller_is_looked_up(void **state unused)
{
	struct event_queue *queue = event_queue_new();
	struct systemd_ledger *ledger = systemd_ledger_new(queue);
	nsec_t now = clock_now();
	struct event_batch batch;

	systemd_ledger_queued(ledger, JOB(1));
	systemd_ledger_asked(ledger, SECOND, 1, "StartUnit");
	systemd_ledger_asked(ledger, SECOND, 1, "StartUnit");
	systemd_ledger_finished(ledger, JOB(1), "done");
	assert_true(systemd_ledger_publish(ledger, now) > now);
	assert_int_equal(event_queue_take(queue).events.count, 0);

	systemd_ledger_name_caller(ledger, 1, &(struct systemd_caller){7, "first", "b.service"});
	systemd_ledger_name_caller(ledger, 1, &(struct systemd_caller){.pid = 8});
	assert_int_equal(systemd_ledger_publish(ledger, now), 0);
	batch = event_queue_take(queue);
	assert_int_equal(batch.events.count, 3);
	assert_int_equal(batch.events.items[0].event.pid, 7);
	assert_string_equal(batch.events.items[0].event.caller_unit, "b.service");
	assert_int_equal(batch.events.items[1].event.pid, 8);
	assert_int_equal(batch.events.items[2].event.kind, EVENT_JOB_FINISHED);
	arena_free(&batch.arena);
	systemd_ledger_free(ledger);
	event_queue_free(queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_list_does_not_undo_what_was_seen_meanwhile),
		cmocka_unit_test(test_events_keep_their_order_while_a_caller_is_looked_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
