#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analyze/analyze.h"
#include "base/text.h"
#include "evidence/evidence.h"
#include "evidence/schema.h"
#include "model/process_facts.h"

static struct arena arena;

static struct snapshot empty_snapshot(void)
{
	return (struct snapshot){.origin = {"host", "boot", HOUR, 0}, .sees_all_processes = true};
}

static const char *encode(const struct snapshot *snapshot, const int_vec *pids)
{
	cleanup(freep) char *text = evidence_encode(snapshot, pids);

	return arena_strdup(&arena, text);
}

static struct snapshot parse(const char *text)
{
	struct snapshot snapshot;

	assert_non_null(text);
	assert_string_equal(evidence_parse(&arena, text, strlen(text), &snapshot) ?: "", "");
	return snapshot;
}

static struct process *add_process(struct snapshot *snapshot, int pid, struct wait wait)
{
	struct process *process = vec_push(&snapshot->arena, &snapshot->processes,
	                                   (struct process){pid, pid, .in_scope = true, .start = 1});

	vec_push(&arena, &process->threads,
	         (struct thread){pid, pid, .state = THREAD_ASLEEP, .since = 1, .wait = wait});
	return process;
}

static uint64_t random_bits(void)
{
	return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static char *random_text(char *text, size_t size)
{
	for (size_t i = 0; i + 1 < size; i++)
		text[i] = lrand48() % 2 ? (char)(1 + lrand48() % 255) : "\\x41\"\xc3\xa9"[lrand48() % 7];
	return text;
}

static int64_t random_number(const struct field *field)
{
	static int last_key;
	int64_t choices[] = {field_most(field), field_least(field),
	                     (int64_t)(random_bits() % field_most(field))};

	return field->is_key ? ++last_key : choices[lrand48() % 3] ?: field->required;
}

static void fill(const struct field *fields, void *owner);

static void fill_value(const struct field *field, void *value)
{
	struct stack *stack = value;

	if (field->type == FIELD_BOOL)
		*(bool *)value = lrand48() % 2;
	else if (field->type == FIELD_INT || field->type == FIELD_WORD)
		*(uint32_t *)value = random_number(field);
	else if (field->type == FIELD_LONG || field->type == FIELD_BITS)
		*(uint64_t *)value =
			field->type == FIELD_LONG ? (uint64_t)random_number(field) : random_bits();
	else if (field->type == FIELD_TEXT && !field->required && !field->is_list && lrand48() % 3 == 0)
		*(const char **)value = lrand48() % 2 ? "" : NULL;
	else if (field->type == FIELD_TEXT)
		*(const char **)value = random_text(arena_alloc(&arena, 40), 40);
	else if (field->type == FIELD_CHARS)
		random_text(value, field->size);
	else if (field->type == FIELD_ENUM)
		*(int *)value = (int)(lrand48() % field->name_count);
	else
		fill(field->fields ?: stack_fields, value);
	for (int i = 0; field->type == FIELD_STACK && i < 2; i++)
		fill(frame_fields, vec_push(&arena, &stack->frames, (struct frame){}));
}

static void fill(const struct field *fields, void *owner)
{
	for (const struct field *field = fields; field->name; field++) {
		any_vec values = field->is_list ? (any_vec){arena_alloc(&arena, 2 * field->size), 2, 2}
		                                : field_values(field, owner);

		if (field->is_list)
			memcpy((char *)owner + field->offset, &values, sizeof(values));
		for (size_t i = 0; i < values.count; i++)
			fill_value(field, values.items + i * field->size);
	}
}

static void assert_same(const struct field *fields, const void *a, const void *b);

static void assert_same_value(const struct field *field, const void *a, const void *b)
{
	const struct stack *left = a, *right = b;

	if (field->type == FIELD_STACK) {
		assert_same(stack_fields, a, b);
		assert_int_equal(left->frames.count, right->frames.count);
		for (size_t i = 0; i < left->frames.count; i++)
			assert_same(frame_fields, &left->frames.items[i], &right->frames.items[i]);
	} else if (field->type == FIELD_STRUCT) {
		assert_same(field->fields, a, b);
	} else if (field->type == FIELD_TEXT
	                   ? !text_is(*(char *const *)a ?: "NULL", *(char *const *)b ?: "NULL")
	                   : memcmp(a, b, field->size) != 0) {
		fail_msg("%s differs", field->name);
	}
}

static void assert_same(const struct field *fields, const void *a, const void *b)
{
	for (const struct field *field = fields; field->name; field++) {
		any_vec left = field_values(field, a), right = field_values(field, b);

		assert_int_equal(left.count, right.count);
		for (size_t i = 0; i < left.count; i++)
			assert_same_value(field, left.items + i * field->size, right.items + i * field->size);
	}
}

/* Gives random values what a real snapshot has: see check.c and excerpt.c. */
static void make_consistent(struct snapshot *snapshot)
{
	snapshot->arch = "any";
	vec_foreach(alias, &snapshot->aliases)
		alias->id = alias->fingerprint = alias->site = "0123456789abcdef";
	vec_foreach(manager, &snapshot->managers) {
		manager->pid = manager->is_user = manager != snapshot->managers.items;
	}
	vec_foreach(process, &snapshot->processes) {
		for (size_t i = 0; i < process->threads.count; i++) {
			struct wait *wait = &process->threads.items[i].wait;
			struct lock_words *lock = &process->locks.items[i];
			struct wait *left = &process->threads.items[i].left_wait;

			if (wait_is_on_futex(wait)) {
				wait->futex.address = lock->address;
				wait->futex.expected = wait->kind == WAIT_IDLE ? 0 : (int)lock->word;
			}
			if (!wait_is_on_futex(wait) || wait->kind == WAIT_IDLE)
				lock->word = 0;
			if (left->kind == WAIT_IDLE)
				left->futex.expected = 0;
		}
		for (size_t i = 0; i < process->goroutines.count; i++)
			process->goroutines.items[i].tid = process->language_threads.threads.items[i].tid +=
				FIRST_GOROUTINE_ID;
		vec_foreach(held, &process->descriptors.held)
			if (held->kind == DESCRIPTOR_SOCKET && held != process->descriptors.held.items)
				held->kind = DESCRIPTOR_PIPE;
		process_spread_last_error(process);
		process_index_locks(process);
		arena_adopt(&arena, &process->arena);
	}
}

static void every_field_comes_back_exactly(unused void **state)
{
	srand48(1);
	for (int round = 0; round < 100; round++) {
		cleanup(snapshot_free) struct snapshot loaded = {};
		struct snapshot made = {};

		fill(snapshot_fields, &made);
		make_consistent(&made);
		loaded = parse(encode(&made, NULL));
		assert_same(snapshot_fields, &made, &loaded);
		assert_ptr_equal(
			process_find_lock(loaded.processes.items, made.processes.items->locks.items->address),
			loaded.processes.items->locks.items);
		assert_non_null(
			manager_find_unit(loaded.managers.items, made.managers.items->units.items->name));
	}
}

static void defaults_are_left_out_and_large_numbers_quoted(unused void **state)
{
	struct snapshot snapshot = {.origin = {NULL, "b\\\xff", 5, 1798259535000000001},
	                            .min_age = INT64_MAX};

	assert_string_equal(encode(&snapshot, NULL),
	                    "{\"format\":\"hangsnoop-evidence\",\"version\":1,\"origin\":{\"boot_id\":"
	                    "\"b\\\\x5c\\\\xff\","
	                    "\"now\":5,\"wall_offset\":\"1798259535000000001\"},\"min_age\":"
	                    "\"1152921504606846976\",\"stacks\":[],\"frames\":[]}\n");
}

static void add_threads(struct process *process, int count, struct stack stack)
{
	for (int i = 0; i < count; i++) {
		int tid = process->pid + (int)process->threads.count;

		vec_push(&arena, &process->threads,
		         (struct thread){tid, tid, "worker", THREAD_ASLEEP, DAY + i, 7, DAY + i,
		                         .wait = {WAIT_LOCK, .call = SYSCALL_futex, .call_number = 202,
		                                  .futex = {0x7f0011223344, 2, .plain = true}},
		                         .stack_fact.state = FACT_KNOWN, .stack = stack});
	}
}

static void threads_share_their_stack(unused void **state)
{
	cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot(), loaded = {};
	struct stack stack = {};
	const char *text;

	for (int i = 0; i < 64; i++)
		vec_push(&arena, &stack.frames,
		         (struct frame){"/lib/libc.so.6", "abcdef", i,
		                        .function = i ? "recurse" : "innermost"});
	add_threads(add_process(&snapshot, 100, (struct wait){}), 10000, stack);
	text = encode(&snapshot, NULL);
	assert_in_range(strlen(text), 1, 10000 * 260);
	assert_null(strstr(strstr(text, "innermost") + 1, "innermost"));
	loaded = parse(text);
	assert_string_equal(loaded.processes.items->threads.items[10000].stack.frames.items->function,
	                    "innermost");
}

static void what_could_not_be_loaded_is_not_written(unused void **state)
{
	cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot();
	struct identity *identity = &add_process(&snapshot, 100, (struct wait){})->identity;
	char *command = memset(arena_alloc(&arena, EVIDENCE_FILE_VALUES + 1), ',', EVIDENCE_FILE_VALUES);
	struct snapshot loaded;

	identity->command = command;
	assert_null(encode(&snapshot, NULL));
	identity->command = command + 100;
	loaded = parse(encode(&snapshot, NULL));
	snapshot_free(&loaded);
	identity->command =
		memset(arena_alloc(&arena, EVIDENCE_FILE_BYTES / 5 + 1), 1, EVIDENCE_FILE_BYTES / 5);
	assert_null(encode(&snapshot, NULL));
}

static void words_that_may_be_data_are_not_saved(unused void **state)
{
	cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot();
	const char *text;

	process_add_lock(add_process(&snapshot, 1, (struct wait){WAIT_LOCK, .futex = {8, .expected = 2}}), 8)
		->word = 1936941424;
	process_add_lock(add_process(&snapshot, 2, (struct wait){WAIT_LOCK, .futex = {8, .expected = 2}}), 8)
		->word = 2;
	add_process(&snapshot, 3, (struct wait){WAIT_IDLE, .futex = {8, .expected = 1936941424}});
	text = encode(&snapshot, NULL);
	assert_null(strstr(text, "1936941424"));
	assert_non_null(strstr(text, "\"word\":2"));
	assert_int_equal(snapshot.processes.items->locks.items->word, 1936941424);
}

static size_t count_findings(const struct snapshot *snapshot)
{
	cleanup(verdict_free) struct verdict verdict = analyze(snapshot).verdict;

	return verdict.findings.count;
}

/* A process that was never searched may hold the pipe's other end, so there is no proof. */
static void leaving_a_process_out_proves_nothing_new(unused void **state)
{
	cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot(), loaded = {};
	struct process *writer = add_process(&snapshot, 10, (struct wait){.kind = WAIT_WRITE});
	struct descriptor pipe = {DESCRIPTOR_PIPE, .inode = 7, .writes = true};

	writer->signals.fact.state = writer->descriptors.fact.state =
		writer->threads.items->awaited_fact.state = FACT_KNOWN;
	vec_push(&arena, &writer->threads.items->awaited, (struct awaited){pipe, .for_writing = true});
	vec_push(&arena, &writer->descriptors.held,
	         (struct descriptor){DESCRIPTOR_PIPE, .inode = 7, .reads = true});
	assert_int_equal(count_findings(&snapshot), 1);
	add_process(&snapshot, 20, (struct wait){});
	assert_int_equal(count_findings(&snapshot), 0);
	loaded = parse(encode(&snapshot, &(int_vec){(int[]){10}, 1, 1}));
	assert_int_equal(loaded.processes.count, 1);
	assert_int_equal(count_findings(&loaded), 0);
}

static void inconsistent_files_are_refused_with_the_place(unused void **state)
{
	static const char *const cases[][2] = {
		{"'processes':[{'pid':2},{'pid':2}]", "processes[1] is repeated or out of order"},
		{"'processes':[{'pid':2,'threads':[{'tid':3},{'tid':2}]}]",
	         "processes[0].threads[1] is repeated"},
		{"'processes':[{'pid':2,'threads':[{'tid':3}]},{'pid':3,'threads':[{'tid':3}]}]",
	         "thread 3 is in two"},
		{"'processes':[{'pid':2,'parent':3},{'pid':3,'parent':4},{'pid':4,'parent':3}]",
	         "form a loop"},
		{"'processes':[{'pid':2,'locks':[{},{}]}]", "two locks at one address"},
		{"'processes':[{}]", "processes[0].pid is missing"},
		{"'processes':[{'pid':-1}]", "pid is out of range"},
		{"'processes':[{'pid':2147483648}]", "pid is out of range"},
		{"'processes':[{'pid':1.5}]", "pid is not a whole number"},
		{"'processes':[{'pid':2,'name':'0123456789abcdef'}]", "name is too long"},
		{"'processes':[{'pid':2,'name':'\\\\x00'}]", "name has a backslash"},
		{"'processes':[{'pid':2,'name':'\\\\'}]", "name has a backslash"},
		{"'processes':[{'pid':2,'execs':'0x10000000000000000'}]", "execs is not a string of"},
		{"'processes':[{'pid':2,'threads':[{'tid':2,'stack':0}]}]",
	         "stack is not the index of a stack"},
		{"'stacks':[{'frames':[-1]}],'frames':[{}]",
	         "stacks[0].frames[0] is not the index of a frame"},
		{"'managers':[{'jobs':[{'id':1,'type':'start'}]}]", "managers[0].jobs[0].unit is missing"},
		{"'managers':[{'units':[{'name':'a'},{'name':'a'}]}]", "two units of one name"},
		{"'managers':[{'is_user':true}]", "must come first"},
		{"'managers':[{'pid':1},{'pid':1,'is_user':true}]", "the same pid or user"},
		{"'scope_units':[null]", "scope_units[0] is not a string"},
		{"'history':[{'kind':'future'}]", "history[0].kind is not one of the names"},
		{"'min_age':9223372036854775807", "min_age is out of range"},
		{"'min_age':'99999999999999999999'", "min_age is out of range"},
		{"'aliases':[{'derived_id':'a','id':'../x','fingerprint':'b'}]", "not 16 hex digits"},
		{"'scoped':true,'scoped':false", "duplicate"},
		{"'scoped':true}{", "something follows its end"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = arena_printf(
			&arena,
			"{'format':'hangsnoop-evidence','version':1,'origin':{'boot_id':'b','now':1},%s}",
			cases[i][0]);
		struct snapshot snapshot;
		const char *problem;

		for (char *quote = text; (quote = strchr(quote, '\''));)
			*quote = '"';
		problem = evidence_parse(&arena, text, strlen(text), &snapshot) ?: "accepted";
		if (!strstr(problem, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], problem);
		assert_null(snapshot.processes.items);
	}
}

static void every_cut_is_called_one(unused void **state)
{
	cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot();
	struct snapshot loaded;
	const char *text;

	add_process(&snapshot, 10, (struct wait){WAIT_LOCK, .call_number = -1, .futex.address = 8})
		->identity.exe = "/caf\xc3\xa9/\"\xff}";
	text = encode(&snapshot, NULL);
	for (size_t size = strlen("{\"format\":\"hangsnoop-evidence"); size < strlen(text) - 1; size++) {
		const char *problem = evidence_parse(&arena, text, size, &loaded);

		if (!text_after(problem, "is cut off"))
			fail_msg("%.*s %s", (int)size, text, problem);
	}
}

static void the_host_is_redacted_as_a_word(unused void **state)
{
	static const char *const cases[][3] = {
		{"db-7.example.com", "/srv/db-7.example.com/DB-7/run", "/srv/HOST/HOST/run"},
		{"db-7", "mnt-a\\x2ddb\\x2d7.mount", "mnt-a\\x2dHOST.mount"},
		{"db", "/dbus/mydb/db2/db", "/dbus/mydb/db2/HOST"},
		{"systemd", "/run/systemd/private", "/run/systemd/private"},
		{"10.0.0.1", "/10/10.0.0.1", "/10/HOST"},
		{"", "/a//b", "/a//b"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(snapshot_free) struct snapshot snapshot = empty_snapshot();
		struct process *process = add_process(&snapshot, 10, (struct wait){});

		snapshot.origin.host = cases[i][0];
		process->identity =
			(struct identity){{.state = FACT_KNOWN}, cases[i][1], .command = "run --password=x"};
		strcpy(process->name, "agent@db-7.exam");
		evidence_redact(&snapshot);
		assert_string_equal(process->identity.exe, cases[i][2]);
		assert_string_equal(snapshot.origin.host, "redacted");
		assert_null(process->identity.command);
		if (!i)
			assert_string_equal(process->name, "agent@HOST");
	}
}

static int free_arena(unused void **state)
{
	arena_free(&arena);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_comes_back_exactly),
		cmocka_unit_test(defaults_are_left_out_and_large_numbers_quoted),
		cmocka_unit_test(threads_share_their_stack),
		cmocka_unit_test(what_could_not_be_loaded_is_not_written),
		cmocka_unit_test(words_that_may_be_data_are_not_saved),
		cmocka_unit_test(leaving_a_process_out_proves_nothing_new),
		cmocka_unit_test(inconsistent_files_are_refused_with_the_place),
		cmocka_unit_test(every_cut_is_called_one),
		cmocka_unit_test(the_host_is_redacted_as_a_word),
	};

	return cmocka_run_group_tests(tests, NULL, free_arena);
}
