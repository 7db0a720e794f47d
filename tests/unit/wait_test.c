/* A wait keeps what it is on, whether or not it can end; and evidence keeps it for readers old and new. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <jansson.h>
#include <linux/futex.h>
#include <sched.h>

#include "collect/look.h"
#include "collect/waits/wait_reader.h"
#include "evidence/evidence.h"

static struct task_record in_call(enum task_state state, enum syscall_id id, const uint64_t arguments[6])
{
	struct task_record record = {.pid = 7, .tid = 7, .state = state};

	while (arch_syscall_id(arch_x86_64.syscalls, record.syscall) != id)
		record.syscall++;
	for (int i = 0; i < 6; i++)
		record.registers[arch_x86_64.syscalls->argument_registers[i]] = arguments[i];
	return record;
}

#define CALL(state, name, ...) in_call(state, SYSCALL_##name, (const uint64_t[6]){__VA_ARGS__})
#define TIMED_LOCK CALL(TASK_IS_WAITING, futex, 0x5000, FUTEX_WAIT_BITSET_PRIVATE, 2, 0x6000)

static struct wait decode(struct task_record record)
{
	return wait_decode(&arch_x86_64, &record);
}

static struct task_record frozen(struct task_record record)
{
	record.state = TASK_IS_STOPPED;
	record.is_frozen = true;
	return record;
}

static void a_timed_wait_keeps_its_futex_or_its_descriptors(unused void **state)
{
	struct wait lock = decode(TIMED_LOCK), poll = decode(CALL(TASK_IS_WAITING, poll, 0x7000, 3, 250));

	assert_true(lock.kind == WAIT_LOCK && lock.call == SYSCALL_futex && lock.futex.address == 0x5000);
	assert_true(lock.deadline.form == DEADLINE_ABSOLUTE && lock.deadline.address == 0x6000);
	assert_true(poll.kind == WAIT_POLL && poll.fd_set.array == 0x7000 && poll.fd_set.count == 3);
	assert_int_equal(poll.deadline.length, 250 * MSEC);
	assert_false(wait_is_indefinite(&lock) || wait_is_indefinite(&poll));
	assert_true(wait_will_time_out(&lock) && wait_will_time_out(&poll));
}

static void d_state_and_a_freezer_are_properties_of_the_wait(unused void **state)
{
	struct wait asleep = decode(CALL(TASK_IS_WAITING, write, 4)),
		    in_d = decode(CALL(TASK_IS_BLOCKED, write, 4)),
		    held = decode(frozen(CALL(TASK_IS_WAITING, write, 4)));

	assert_true(in_d.kind == WAIT_WRITE && in_d.fd == 4 && in_d.sleep == SLEEP_UNINTERRUPTIBLE);
	assert_true(held.kind == WAIT_WRITE && held.fd == 4 && held.sleep == SLEEP_FROZEN);
	assert_true(wait_is_indefinite(&asleep) && !wait_is_indefinite(&in_d) && !wait_is_indefinite(&held));
	assert_false(wait_is_same(&asleep, &in_d));
}

static void a_32_bit_call_has_the_same_id(unused void **state)
{
	struct task_record record = {.syscall = 3, .state = TASK_IS_WAITING, .is_32_bit = true};
	struct wait wait;

	record.registers[arch_x86_64.compat_syscalls->argument_registers[0]] = 9;
	wait = decode(record);
	assert_true(wait.call == SYSCALL_read && wait.kind == WAIT_READ && wait.fd == 9);
}

static void a_clone_that_waits_for_its_child_is_a_vfork(unused void **state)
{
	assert_int_equal(decode(CALL(TASK_IS_BLOCKED, clone, CLONE_VM | CLONE_VFORK)).call, SYSCALL_vfork);
	assert_int_equal(decode(CALL(TASK_IS_BLOCKED, clone, CLONE_VM)).call, SYSCALL_clone);
}

static void a_look_keeps_kernel_threads_apart(unused void **state)
{
	struct task_record records[] = {
		{.pid = 1, .tid = 1, .syscall = -1},
		{.pid = 2, .tid = 2, .syscall = -1, .state = TASK_IS_BLOCKED, .flags = TASK_FLAG_KERNEL},
		{.pid = 3, .tid = 3, .syscall = -1}};
	cleanup(snapshot_free) struct snapshot snapshot = {};
	struct task_list list = {records, .count = ARRAY_SIZE(records)};
	nsec_t first_look;

	look_merge(&snapshot, &arch_x86_64, &list, LOOK_FIRST);
	first_look = snapshot.origin.now;
	look_merge(&snapshot, &arch_x86_64, &list, LOOK_FIRST);
	assert_true(snapshot.processes.count == 2 && !snapshot_find_process(&snapshot, 2));
	assert_int_equal(snapshot_find_kernel_thread(&snapshot, 2)->wait.sleep, SLEEP_UNINTERRUPTIBLE);
	assert_int_equal(snapshot_find_kernel_thread(&snapshot, 2)->since, first_look);
}

/* `released` is the thread's members as the first release would have saved them. */
static void assert_saved_as(struct task_record record, const char *released)
{
	cleanup(snapshot_free) struct snapshot snapshot = {{.boot_id = "boot"}, .arch = "x86_64"},
					       loaded = {};
	cleanup(json_decrefp) json_t *wanted = json_loads(released, 0, NULL), *document = NULL;
	cleanup(arena_free) struct arena arena = {};
	cleanup(freep) char *text = NULL;
	json_t *thread, *value;
	const char *name;

	look_merge(&snapshot, &arch_x86_64, &(struct task_list){&record, .count = 1}, LOOK_FIRST);
	text = evidence_encode(&snapshot, NULL);
	document = json_loads(text, 0, NULL);
	assert_int_equal(json_unpack(document, "{s[{s[o]}]}", "processes", "threads", &thread), 0);
	assert_non_null(wanted);
	json_object_foreach(wanted, name, value)
		if (!json_equal(json_object_get(thread, name), value))
			fail_msg("%s differs from %s in %s", name, released, text);
	assert_null(evidence_parse(&arena, text, strlen(text), &loaded));
	assert_true(wait_is_same(&loaded.processes.items->threads.items->wait,
	                         &snapshot.processes.items->threads.items->wait));
}

static void an_older_reader_finds_no_indefinite_wait_where_there_is_none(unused void **state)
{
	assert_saved_as(TIMED_LOCK, "{\"wait\":{\"kind\":\"timeout\",\"syscall\":202}}");
	assert_saved_as(CALL(TASK_IS_BLOCKED, write, 4), "{\"wait\":{\"syscall\":1}}");
	assert_saved_as(CALL(TASK_IS_WAITING, nanosleep, 0x10),
	                "{\"wait\":{\"kind\":\"timeout\",\"syscall\":35,\"address\":\"0x10\"}}");
	assert_saved_as(CALL(TASK_IS_WAITING, open, 0x10), "{\"wait\":{\"syscall\":2,\"address\":\"0x10\"}}");
	assert_saved_as(frozen(CALL(TASK_IS_WAITING, flock, 4)),
	                "{\"wait\":{\"syscall\":73},\"frozen_in\":\"flock\"}");
	assert_saved_as(frozen(TIMED_LOCK), "{\"wait\":{\"syscall\":202},\"frozen_in\":\"timeout\"}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_timed_wait_keeps_its_futex_or_its_descriptors),
		cmocka_unit_test(d_state_and_a_freezer_are_properties_of_the_wait),
		cmocka_unit_test(a_32_bit_call_has_the_same_id),
		cmocka_unit_test(a_clone_that_waits_for_its_child_is_a_vfork),
		cmocka_unit_test(a_look_keeps_kernel_threads_apart),
		cmocka_unit_test(an_older_reader_finds_no_indefinite_wait_where_there_is_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
