/* A thread that sleeps on a lock or a wait queue puts a small struct on its own stack, with its task and a
 * list node, and links that into the object's list. Old ones stay on the stack, but are not linked. */
#include "collect/kernel/kernel_reader.h"

static bool is_linked(struct kernel_memory *memory, uint64_t node)
{
	uint64_t next = kernel_word(memory, node), previous = kernel_word(memory, node + 8);

	return next && previous && (next | previous) % 8 == 0 && kernel_word(memory, next + 8) == node &&
	       kernel_word(memory, previous) == node;
}

address_vec sleeper_list_nodes(struct kernel_reader *reader, const struct sleeper *sleeper, int task_offset)
{
	address_vec nodes = {};

	for (size_t i = 0; i < sleeper->words.count; i++) {
		uint64_t node = sleeper->stack_pointer + 8 * i - task_offset;

		if (sleeper->words.items[i] == sleeper->task && is_linked(&reader->memory, node))
			vec_push(&reader->arena, &nodes, node);
	}
	return nodes;
}

static bool is_waiter(struct kernel_memory *memory, uint64_t node, int task_offset)
{
	uint64_t task = kernel_word(memory, node + task_offset);

	return kernel_is_plain(memory, task) &&
	       node - kernel_get(memory, task, AT_TASK_STACK) < memory->map.largest_stack;
}

/* Each waiter that is passed is remembered, so that a queue of thousands is walked only once. */
uint64_t wait_list_head(struct kernel_reader *reader, uint64_t node, int task_offset)
{
	cleanup(arena_free) struct arena arena = {};
	address_vec passed = {};
	uint64_t head = node;

	for (uint64_t at = node; passed.count < MOST_THREADS;) {
		uint64_t known = (uint64_t)table_get_number(&reader->list_heads, at);

		if (known || !is_waiter(&reader->memory, at, task_offset)) {
			head = known ?: at;
			break;
		}
		vec_push(&arena, &passed, at);
		table_set_number(&reader->arena, &reader->list_heads, at, (void *)node);
		at = kernel_word(&reader->memory, at);
	}
	vec_foreach(waiter, &passed)
		table_set_number(&reader->arena, &reader->list_heads, *waiter, (void *)head);
	return head;
}
