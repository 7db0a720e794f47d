/* Guesses whom a goroutine waits for on a channel or a WaitGroup. Nothing records that, and most such waits
 * are idle, so it is done only where the wait holds something up. The guesses are for `why` alone. */
#include "base/text.h"
#include "runtime/go/goroutines.h"

enum {
	MOST_WAITERS = 16,
	GROUP_SIZE = 24, /* of a WaitGroup, and of the word before it in an errgroup */
	NEAREST_STACK = 4096,
	AROUND_MUTEX = 256 /* bytes on each side */
};

/* Whether a word in the range points to the address, or to at most `slack` bytes before it. */
static bool has_word(struct go *go, uint64_t start, uint64_t size, uint64_t wanted, uint64_t slack)
{
	uint64_t words[NEAREST_STACK / sizeof(uint64_t)];

	size = MIN(size, sizeof(words));
	if (!memory_read(go->memory, start, words, size))
		return false;
	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (wanted - words[i] <= slack)
			return true;
	return false;
}

/* A channel is often a field beside the mutex that its other end waits for. */
static bool knows_channel(struct go *go, const struct goroutine *other, const struct goroutine *waiter)
{
	uint64_t channel = waiter->result.wait.address;

	return has_word(go, other->sp, other->stack_high - other->sp, channel, 0) ||
	       (other->mutex && ints_contain(&other->result.wait.holders, waiter->result.tid) &&
	        has_word(go, (other->mutex & -(uint64_t)8) - AROUND_MUTEX, 2 * (uint64_t)AROUND_MUTEX,
	                 channel, 0));
}

/* One that is to call Done has the group's address, unless that is a global. */
static bool is_in_group(struct go *go, const struct goroutine *other, const struct goroutine *waiter)
{
	const struct frame *caller = stack_own_frame(&waiter->result.stack);
	uint64_t semaphore = waiter->result.wait.address;

	if (!code_range_holds(go->at->globals, semaphore))
		return has_word(go, other->sp, other->stack_high - other->sp, semaphore, GROUP_SIZE);
	return caller && other->result.creator.frames.count &&
	       text_is(other->result.creator.frames.items->function, caller->function);
}

static void find_partners(struct go *go, const goroutine_vec *all, struct goroutine *waiter)
{
	struct language_wait *wait = &waiter->result.wait;

	wait->needs_all = wait->kind == ON_CONDITION;
	vec_foreach(other, all)
		if (other != waiter && other->result.role != THREAD_OF_RUNTIME &&
		    other->result.wait.address != wait->address && memory_spend(go->memory, 1) &&
		    (wait->needs_all ? is_in_group(go, other, waiter) : knows_channel(go, other, waiter)))
			reading_add_holder(go->reading, wait, HOLDER_GUESSED, other->result.tid);
}

void go_find_partners(struct go *go, goroutine_vec *goroutines)
{
	struct table lock_holders = {};
	int searches = 0;

	vec_foreach(goroutine, goroutines)
		vec_foreach(holder, &goroutine->result.wait.holders)
			table_set_number(go->scratch, &lock_holders, *holder, goroutine);
	vec_foreach(goroutine, goroutines) {
		const struct language_wait *wait = &goroutine->result.wait;
		bool is_on_channel = wait->address && (wait->kind == ON_CHANNEL || wait->kind == ON_ROOM);
		bool holds_lock = table_get_number(&lock_holders, goroutine->result.tid);

		if ((text_is(wait->type, "sync.WaitGroup")
		             ? holds_lock || goroutine->result.role == THREAD_MAIN
		             : is_on_channel && holds_lock) &&
		    searches++ < MOST_WAITERS)
			find_partners(go, goroutines, goroutine);
	}
}
