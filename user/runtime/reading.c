#include "runtime/reading.h"

#include "base/text.h"

enum {
	MOST_NEWCOMERS = 1024,
	LONGEST_FUNCTION = 64 << 10,
	COST_OF_CODE_BYTE = 64
};

struct pool {
	int_vec workers;
	size_t waiters; /* of those, how many wait for a task's result */
	bool has_backlog;
};

const struct kernel_thread_view *reading_view(const struct reading *reading, int ns_tid)
{
	return ns_tid > 0 ? bsearch(&ns_tid, reading->views, reading->view_count, sizeof(*reading->views),
	                            compare_ints)
	                  : NULL;
}

bool reading_may_list_more(struct reading *reading, size_t *listed)
{
	reading->result.is_cut_short |= ++*listed > 4 * reading->view_count + MOST_NEWCOMERS;
	return !reading->result.is_cut_short;
}

static size_t read_code(const void *memory, uint64_t address, void *buffer, size_t size)
{
	return memory_read((struct memory *)memory, address, buffer, size) ? size : 0;
}

struct code_function reading_decode(struct reading *reading, struct code_range range)
{
	const struct step_decoder_ops *ops = reading->arch->step_decoder;
	struct code_function function = {.range = range};
	uint64_t size = range.end - range.start;
	struct step_decoder *decoder;
	const uint8_t *bytes;
	int r;

	if (size > LONGEST_FUNCTION || !memory_spend(&reading->memory, (int64_t)size * COST_OF_CODE_BYTE))
		return function;
	bytes = memory_copy(&reading->memory, range.start, size);
	r = bytes ? ops->open(&(struct code_image){&reading->memory, .read = read_code}, &decoder) : 0;
	if (!bytes || r < 0) {
		reading->memory.error = reading->memory.error ?: r;
		return function;
	}
	ops->decode(decoder, bytes, range, &reading->memory.arena, &function);
	ops->close(decoder);
	return function;
}

struct stack reading_keep_stack(struct reading *reading, const struct frame *const *frames, size_t count,
                                bool complete)
{
	struct stack *stack;
	uint64_t key[2] = {0, count << 1 | complete};

	for (size_t i = 0; i < count; i++)
		key[0] = (key[0] ^ key[0] >> 29 ^ (uintptr_t)frames[i]) * 0x9e3779b97f4a7c15;
	stack = table_get(&reading->stacks, key, sizeof(key));
	if (stack)
		return *stack;
	if (!memory_spend(&reading->memory, (int64_t)(count * sizeof(struct frame))))
		return (struct stack){};
	stack = arena_new(&reading->memory.arena, struct stack);
	*stack = (struct stack){{arena_array(reading->arena, struct frame, count), count, count}, complete};
	for (size_t i = 0; i < count; i++)
		stack->frames.items[i] = *frames[i];
	table_set(&reading->memory.arena, &reading->stacks, key, sizeof(key), stack);
	return *stack;
}

bool reading_is_in(const struct language_thread *thread, const char *function)
{
	vec_foreach(frame, &thread->stack.frames) {
		if (!frame->is_library)
			break;
		if (text_ends(frame->function, function))
			return true;
	}
	return false;
}

void reading_add_holder(struct reading *reading, struct language_wait *wait, enum holder_basis basis, int tid)
{
	if (!tid || !memory_spend(&reading->memory, 2 * sizeof(tid)) || ints_contain(&wait->holders, tid))
		return;
	if (wait->holders.count == MOST_HOLDERS) {
		wait->basis = wait->needs_all ? basis : HOLDER_UNKNOWN;
		return;
	}
	wait->basis = basis;
	vec_push(reading->arena, &wait->holders, tid);
}

void reading_await_others(struct reading *reading, struct language_thread *waiter)
{
	waiter->wait.kind = ON_THREAD_END;
	waiter->wait.needs_all = true;
	vec_foreach(other, &reading->result.threads)
		if (memory_spend(&reading->memory, 1) && other != waiter && !other->is_daemon)
			reading_add_holder(reading, &waiter->wait, HOLDER_RECORDED, other->tid);
}

/* A future does not say which pool is to run it. So a pool is blamed only if no other has a backlog that it
 * is still working through. */
void reading_find_starved_pool(struct reading *reading)
{
	struct arena *scratch = &reading->memory.arena;
	VEC(struct pool *) pools = {};
	const struct pool *starved = NULL;
	struct table by_id = {};

	vec_foreach(thread, &reading->result.threads) {
		struct pool *pool = table_get_number(&by_id, thread->pool);

		if (!thread->pool)
			continue;
		pool = pool ?: *vec_push(scratch, &pools, arena_new(scratch, struct pool));
		table_set_number(scratch, &by_id, thread->pool, pool);
		vec_push(scratch, &pool->workers, thread->tid);
		pool->waiters += thread->wait.kind == ON_FUTURE;
		pool->has_backlog |= thread->has_backlog;
	}
	vec_foreach(pool, &pools) {
		if ((*pool)->has_backlog && (*pool)->waiters < (*pool)->workers.count)
			return;
		starved = (*pool)->has_backlog ? *pool : starved;
	}
	vec_foreach(thread, &reading->result.threads) {
		const struct pool *own = table_get_number(&by_id, thread->pool),
				  *pool = own && own->has_backlog ? own : starved;

		if (!pool || thread->wait.kind != ON_FUTURE || thread->wait.basis)
			continue;
		for (size_t i = 0; i < MIN(pool->workers.count, MOST_HOLDERS); i++)
			reading_add_holder(reading, &thread->wait, HOLDER_STARVED, pool->workers.items[i]);
	}
}
