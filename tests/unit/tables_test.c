/* What the compiler cannot tell about the rows of the tables: that their columns agree with each other. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <seccomp.h>

#include "analyze/findings/finding_class.h"
#include "analyze/waits/waits.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "collect/waits/wait_reader.h"

static void assert_distinct(const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		assert_non_null(names[i]);
		for (size_t j = 0; j < i; j++)
			assert_string_not_equal(names[i], names[j]);
	}
}

static void everything_has_a_name_of_its_own(unused void **state)
{
	assert_distinct(wait_kind_names, WAIT_KINDS);
	assert_distinct(node_type_names, NODE_TYPES);
	assert_distinct(finding_kind_names, FINDING_KINDS);
	assert_distinct(move_reason_phrases, MOVE_REASONS);
	assert_distinct(event_kind_names, EVENT_KINDS);
	assert_distinct(gap_reason_names, GAP_REASONS);
}

static void a_wait_has_what_its_traits_promise(unused void **state)
{
#define AS_FUNCTION(id, saved_as, object, reader, add_edges, traits) [WAIT_##id] = (add_edges),
	static const expander add_edges[WAIT_KINDS] = {WAIT_KIND_TABLE(AS_FUNCTION)};

	for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++) {
		const struct wait wait = {.kind = kind};

		if (wait_has(&wait, FOLLOWED) != (add_edges[kind] != no_edges))
			fail_msg("%s must be FOLLOWED exactly if it adds edges", wait_kind_names[kind]);
		if (wait_has(&wait, NAMES_FILES) && !wait_readers[kind]->read_awaited)
			fail_msg("%s names files, and nothing reads them", wait_kind_names[kind]);
	}
}

static void no_call_has_two_decoders(unused void **state)
{
	const struct call_decoder *by_call[SYSCALL_IDS] = {};

	for (enum wait_kind kind = 0; kind < WAIT_KINDS; kind++)
		for (const struct call_decoder *decoder = wait_readers[kind]->decoders;
		     decoder && decoder->decode; decoder++) {
			if (decoder->call == SYSCALL_UNKNOWN ||
			    (by_call[decoder->call] && by_call[decoder->call] != decoder))
				fail_msg("%s cannot claim %s", wait_kind_names[kind],
				         syscall_id_names[decoder->call]);
			by_call[decoder->call] = decoder;
		}
	assert_non_null(by_call[SYSCALL_futex]);
}

static void each_call_has_the_number_that_the_kernel_gives_it(unused void **state)
{
	static const struct arch *const arches[] = {&arch_x86_64, &arch_arm64};

	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		for (enum syscall_id id = SYSCALL_UNKNOWN + 1; id < SYSCALL_IDS; id++) {
			int number = seccomp_syscall_resolve_name_arch(
				seccomp_arch_resolve_name(arches[i]->name), syscall_id_names[id]);

			if (number >= 0 && arch_syscall_id(arches[i]->syscalls, number) != id)
				fail_msg("%s must map %d to %s", arches[i]->name, number,
				         syscall_id_names[id]);
		}
}

static void a_fact_has_one_reader_that_fits_its_holder(unused void **state)
{
	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++) {
		const struct fact_reader *reader = fact_readers[kind];
		bool of_manager = need_is_of_manager(&(struct need){.kind = kind});

		if (!!reader->read + !!reader->sample + !!reader->ask != 1 ||
		    (of_manager ? !!reader->read : !!reader->ask) ||
		    (fact_kinds[kind].lifetime == UNTIL_STALE) != of_manager)
			fail_msg("the row and the reader of %s disagree", fact_kinds[kind].name);
	}
}

static void each_finding_can_be_resolved(unused void **state)
{
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		if (!finding_classes[kind]->has_recovered)
			fail_msg("%s has no has_recovered()", finding_kind_names[kind]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everything_has_a_name_of_its_own),
		cmocka_unit_test(a_wait_has_what_its_traits_promise),
		cmocka_unit_test(no_call_has_two_decoders),
		cmocka_unit_test(each_call_has_the_number_that_the_kernel_gives_it),
		cmocka_unit_test(a_fact_has_one_reader_that_fits_its_holder),
		cmocka_unit_test(each_finding_can_be_resolved),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
