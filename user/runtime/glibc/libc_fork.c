/* Finds the three functions that handle malloc's locks around a fork: lock, unlock in the parent, and unlock
 * in the child. Each is recognised by what it does to the locks. */
#include "runtime/glibc/libc_search.h"

#define CANDIDATE_LIMIT 64
#define STRAIGHT_STEP_LIMIT 32

/* The layout of stdio's recursive lock. */
#define STDIO_LOCK_COUNT 4
#define STDIO_LOCK_OWNER 8

struct candidates {
	uint64_t entries[CANDIDATE_LIMIT];
	size_t count;
};

struct fork_code {
	const struct code_function *lock, *unlock_parent, *unlock_child;
	uint64_t list_lock, main_arena;
};

static int compare_distances(const void *left, const void *right, void *origin)
{
	uint64_t from = *(const uint64_t *)origin, a = *(const uint64_t *)left, b = *(const uint64_t *)right;
	uint64_t to_a = MAX(a, from) - MIN(a, from), to_b = MAX(b, from) - MIN(b, from);

	return (to_a > to_b) - (to_a < to_b);
}

/* Candidates nearest to malloc_trim come first: the wanted functions share its source file, so little
 * else gets decoded. */
static struct candidates list_candidates(const struct libc_search *search,
                                         const struct code_function *function, enum code_effect effect)
{
	struct candidates candidates = {0};
	uint64_t origin = search->trim->range.start;

	vec_foreach(step, &function->steps)
		if (step->effect == effect && step->target && candidates.count < CANDIDATE_LIMIT &&
		    libc_code_find(function, effect, step->target) == step)
			candidates.entries[candidates.count++] = step->target;
	qsort_r(candidates.entries, candidates.count, sizeof(uint64_t), compare_distances, &origin);
	return candidates;
}

/* Finds main_arena: the variable whose address both this function and malloc_trim take. An arena's lock is
 * its first member. */
static uint64_t arena_walked(const struct libc_search *search, const struct code_function *function)
{
	vec_foreach(step, &function->steps)
		if (step->effect == CODE_POINT && !step->may_be_anchor &&
		    step->target != search->layout->flag &&
		    libc_search_is_variable(search, step->target, sizeof(uint64_t)) &&
		    libc_code_find(search->trim, CODE_POINT, step->target))
			return step->target;
	return 0;
}

/* The only static lock that the function takes apart from the main arena's; 0 if there are several. */
static uint64_t lock_taken(const struct libc_search *search, const struct code_function *function,
                           uint64_t main_arena)
{
	uint64_t word = 0;

	vec_foreach(step, &function->steps) {
		if (step->effect != CODE_TAKE || step->width != sizeof(int) || step->target == main_arena ||
		    !libc_search_is_variable(search, step->target, sizeof(int)))
			continue;
		if (word && word != step->target)
			return 0;
		word = step->target;
	}
	return word;
}

static bool find_lock(struct libc_search *search, const struct candidates *candidates,
                      struct fork_code *found)
{
	for (size_t i = 0; i < candidates->count; i++) {
		found->lock = libc_code_function(search->code, candidates->entries[i]);
		found->main_arena = found->lock ? arena_walked(search, found->lock) : 0;
		found->list_lock = found->main_arena ? lock_taken(search, found->lock, found->main_arena) : 0;
		if (found->list_lock)
			return true;
	}
	return false;
}

/* The parent releases list_lock, and the child, which has no waiters to wake, overwrites it. In versions with
 * atfork handlers the initialiser overwrites it too, so that function is excluded. */
static const struct code_function *find_unlock(struct libc_search *search,
                                               const struct candidates *candidates,
                                               const struct fork_code *found, enum code_effect effect)
{
	for (size_t i = 0; i < candidates->count; i++) {
		const struct code_function *function =
			libc_code_function(search->code, candidates->entries[i]);

		if (function && libc_code_find(function, effect, found->list_lock) &&
		    !libc_code_find(function, CODE_WRITE & ~effect, found->list_lock) &&
		    arena_walked(search, function) == found->main_arena &&
		    !(search->init && libc_code_find(function, CODE_WRITE, search->layout->flag)))
			return function;
	}
	return NULL;
}

/* Finds glibc's count of nested forks: the int other than the locks that all three functions write. 0
 * if there is none. */
static uint64_t depth_counted(const struct libc_search *search, const struct fork_code *found)
{
	vec_foreach(step, &found->unlock_parent->steps)
		if (step->effect & CODE_WRITE && step->width == sizeof(int) &&
		    step->target != found->list_lock && step->target != found->main_arena &&
		    libc_search_is_variable(search, step->target, sizeof(int)) &&
		    libc_code_find(found->lock, CODE_WRITE, step->target) &&
		    libc_code_find(found->unlock_child, CODE_STORE, step->target))
			return step->target;
	return 0;
}

static bool tests_the_flag(const struct libc_search *search, const struct code_function *function)
{
	const struct code_step *guard = libc_search_guard(search, function);

	if (!guard)
		return !search->layout->flag;
	return guard->target == search->layout->flag && guard->width == search->layout->flag_size;
}

static uint64_t next_callee(const struct code_function *function, const struct code_step *step)
{
	for (int i = 0; step && i < STRAIGHT_STEP_LIMIT; i++) {
		step = libc_code_step_at(function, step->effect == CODE_JUMP ? step->target
		                                                             : step->address + step->length);
		if (step && step->effect & (CODE_FLOW & ~CODE_JUMP))
			return step->effect == CODE_CALL ? step->target : 0;
	}
	return 0;
}

/* The proof of a leak rests on this: malloc's locks are only ever held inside stdio's. */
static bool nests_in_stdio_lock(const struct code_function *fork, const struct fork_code *found,
                                const struct code_function *stdio_lock,
                                const struct code_function *stdio_unlock)
{
	return next_callee(fork, libc_code_find(fork, CODE_CALL, stdio_lock->range.start)) ==
	               found->lock->range.start &&
	       next_callee(fork, libc_code_find(fork, CODE_CALL, found->unlock_parent->range.start)) ==
	               stdio_unlock->range.start;
}

static int find_stdio_lock(struct libc_search *search, const struct code_function *fork,
                           const struct fork_code *found)
{
	const struct code_function *lock = libc_code_export(search->code, "_IO_list_lock");
	const struct code_function *unlock = libc_code_export(search->code, "_IO_list_unlock");
	uint64_t word = lock ? lock_taken(search, lock, 0) : 0;

	if (!word || !unlock || word == found->list_lock || !libc_code_find(unlock, CODE_RELEASE, word) ||
	    !libc_code_find(lock, CODE_WRITE, word + STDIO_LOCK_COUNT) ||
	    !libc_code_find(lock, CODE_STORE, word + STDIO_LOCK_OWNER))
		return libc_search_fail(search->layout,
		                        "_IO_list_lock and _IO_list_unlock share no recursive lock");
	if (!search->layout->atfork_handlers && !nests_in_stdio_lock(fork, found, lock, unlock))
		return libc_search_fail(search->layout,
		                        "fork does not hold stdio's list lock around malloc's locks");
	search->layout->stdio_list_lock = word;
	return 0;
}

static int find_functions(struct libc_search *search, const struct code_function *fork,
                          struct fork_code *found)
{
	struct candidates candidates = list_candidates(search, fork, CODE_CALL);
	bool has_lock = find_lock(search, &candidates, found);

	/* Before 2.24, unless backported, the initialiser registers them as atfork handlers. */
	if (!has_lock && search->init) {
		candidates = list_candidates(search, search->init, CODE_POINT);
		has_lock = find_lock(search, &candidates, found);
		search->layout->atfork_handlers = has_lock;
	}
	if (!has_lock)
		return libc_search_fail(search->layout, "fork runs no function that takes malloc's locks");
	found->unlock_parent = find_unlock(search, &candidates, found, CODE_RELEASE);
	if (!found->unlock_parent)
		return libc_search_fail(search->layout,
		                        "fork runs no function that releases the locks that it took");
	found->unlock_child = find_unlock(search, &candidates, found, CODE_STORE);
	if (!found->unlock_child)
		return libc_search_fail(search->layout,
		                        "fork runs no function that resets the locks in the child");
	if (!tests_the_flag(search, found->lock) || !tests_the_flag(search, found->unlock_parent) ||
	    !tests_the_flag(search, found->unlock_child))
		return libc_search_fail(search->layout,
		                        "malloc_trim and fork do not test the same initialisation flag");
	return 0;
}

/* Chooses where to probe the function, preferring its opening branch on the flag. The kernel emulates a
 * probed branch, while most other instructions cost a second trap, and at that branch the CPU's flags still
 * show the value that the function read. */
static int choose_site(const struct libc_search *search, const struct code_function *function,
                       struct code_site *ret)
{
	const struct code_step *step = function->steps.items, *last = step + function->steps.count - 1;

	while (step < last && !(step->effect & (CODE_FLOW | CODE_TAKE)) &&
	       step[1].address == step->address + step->length)
		step++;
	ret->branches_on_flag =
		step->effect == CODE_BRANCH && step->tested && step->tested == search->layout->flag;
	return libc_search_site(search, ret->branches_on_flag ? step : function->steps.items, ret);
}

int libc_fork_find(struct libc_search *search)
{
	const struct code_function *fork = libc_code_export(search->code, "fork");
	struct libc_layout *layout = search->layout;
	struct fork_code found = {0};
	int r;

	if (!fork)
		return libc_search_fail(layout, "the code of fork cannot be read");
	r = find_functions(search, fork, &found);
	if (r < 0)
		return r;
	r = find_stdio_lock(search, fork, &found);
	if (r < 0)
		return r;
	layout->list_lock = found.list_lock;
	layout->main_arena_lock = found.main_arena;
	layout->fork_depth = depth_counted(search, &found);
	r = choose_site(search, found.lock, &layout->lock_parent);
	if (r < 0)
		return r;
	r = choose_site(search, found.unlock_parent, &layout->unlock_parent);
	if (r < 0)
		return r;
	return choose_site(search, found.unlock_child, &layout->unlock_child);
}
