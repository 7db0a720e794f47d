/* Each fact fails, and is forgotten, on its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyze/analyze.h"
#include "base/text.h"
#include "collect/collect.h"
#include "model/process_facts.h"

static const struct fact known = {.state = FACT_KNOWN};

static void a_fact_lasts_as_long_as_its_row_says(unused void **state)
{
	cleanup(process_free) struct process process = {.identity = {known, .exe = "/a"},
	                                                .signals = {known, .caught = 1},
	                                                .descriptors = {known, .counts_fact = known}};

	process_add_lock(&process, 8)->fact = known;
	process_forget(&process, FOR_ONE_SCAN);
	assert_true(!process.descriptors.counts_fact.state && process.descriptors.fact.state &&
	            process.signals.caught);
	process_forget(&process, UNTIL_PROCESS_RUNS);
	assert_true(!process.signals.fact.state && !process.signals.caught &&
	            !process_find_lock(&process, 8));
	assert_string_equal(process.identity.exe, "/a");
	process_forget(&process, UNTIL_EXEC);
	assert_true(!process.identity.fact.state && !process.identity.exe);
}

static void every_failure_is_tried_again(unused void **state)
{
	struct awaited awaited = {};
	struct thread thread = {.tid = 1, .awaited = {&awaited, 1, 1}};
	cleanup(process_free) struct process process = {.threads = {&thread, 1, 1}};

	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++) {
		const struct need need = {kind, .tid = 1};
		void *holder;

		if (need_is_of_manager(&need))
			continue;
		thread.awaited = (__typeof__(thread.awaited)){&awaited, 1, 1};
		holder = process_fact_holder(&process, &need);
		*fact_in(holder, kind) = known;
		process_forget_failures(&process);
		assert_int_equal(fact_in(holder, kind)->state, FACT_KNOWN);
		*fact_in(holder, kind) = (struct fact){FACT_FAILED, EIO};
		process_forget_failures(&process);
		assert_true(fact_in(holder, kind)->state == FACT_UNASKED && !fact_in(holder, kind)->error);
	}
}

static void a_gap_names_the_error_of_its_own_fact(unused void **state)
{
	struct thread thread = {1, 1, .state = THREAD_ASLEEP};
	struct process process = {1,
	                          1,
	                          .in_scope = true,
	                          .threads = {&thread, 1, 1},
	                          .libc.fact = {FACT_FAILED, EMFILE},
	                          .identity.fact = {FACT_FAILED, EACCES},
	                          .last_error = EACCES};
	struct snapshot snapshot = {.origin = {"host", "boot", HOUR, 0}, .processes = {&process, 1, 1}};
	cleanup(verdict_free) struct verdict verdict = analyze(&snapshot).verdict;

	assert_int_equal(verdict.gaps.count, 1);
	assert_true(text_ends(verdict.gaps.items->detail, strerror(EMFILE)));
}

static unsigned start_ticks;

static int has_not_run(unused const struct target *target, unused int tid, uint64_t *ret)
{
	*ret = 0;
	return 0;
}

static int read_stat(unused const struct target *target, unused const char *name, struct arena *arena,
                     char **ret, unused size_t *ret_size)
{
	*ret = arena_printf(arena, "9 (twin) S 1 9 9 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %u 0 0 0 0 0 0",
	                    start_ticks);
	return 0;
}

static void a_failure_between_two_holders_of_a_pid_is_no_gap(unused void **state)
{
	static const struct target_backend backend = {.count_switches = has_not_run, .read_file = read_stat};
	struct collector collector = {&backend, .look_began = 5 * SECOND + 4 * MSEC};
	struct thread thread = {9, 9, .state = THREAD_ASLEEP, .record = &(struct task_record){}};
	struct process process = {9, .threads = {&thread, 1, 1}};
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(&collector, &process);

	for (start_ticks = 499; start_ticks <= 501; start_ticks++) {
		enum fact_state expected = start_ticks == 499 ? FACT_FAILED : FACT_GONE;

		assert_int_equal(process_reader_note_result(&reader, -ENOENT).state, expected);
		assert_int_equal(process_reader_note_result(&reader, -EACCES).state, expected);
		assert_int_equal(process_reader_note_result(&reader, -EIO).state, FACT_FAILED);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fact_lasts_as_long_as_its_row_says),
		cmocka_unit_test(every_failure_is_tried_again),
		cmocka_unit_test(a_gap_names_the_error_of_its_own_fact),
		cmocka_unit_test(a_failure_between_two_holders_of_a_pid_is_no_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
