/* ptmalloc's initialisation: the flag, the code that sets it, and where that code may be probed. */
#include "runtime/glibc/libc_search.h"

#define CALLEE_LIMIT 32

/* Finds the function that sets the flag. Searches breadth first, since malloc_trim may reach it through a
 * wrapper that tests the flag. */
static const struct code_function *find_writer(struct libc_search *search, uint64_t flag)
{
	const struct code_function *queue[CALLEE_LIMIT] = {search->trim};
	size_t count = 1;

	if (libc_code_find(search->trim, CODE_WRITE, flag))
		return search->trim;
	for (size_t i = 0; i < count; i++) {
		vec_foreach(step, &queue[i]->steps) {
			const struct code_function *callee =
				step->effect == CODE_CALL ? libc_code_function(search->code, step->target)
							  : NULL;

			if (callee && libc_code_find(callee, CODE_WRITE, flag))
				return callee;
			if (callee && count < CALLEE_LIMIT && libc_code_find(callee, CODE_READ, flag))
				queue[count++] = callee;
		}
	}
	return NULL;
}

/* Whether the variable starts as an initialisation flag does: an int at -1, or a bool at false. */
static bool starts_uninitialised(const struct libc_search *search, const struct code_step *guard)
{
	int32_t value = 0;
	uint64_t offset;

	if (elf_file_offset_of(search->file, guard->target, &offset) == 0 &&
	    elf_file_read(search->file, guard->target, &value, guard->width) < 0)
		return false;
	return value == (guard->width == sizeof(int) ? -1 : 0);
}

int libc_init_find_flag(struct libc_search *search)
{
	const struct code_step *guard = libc_search_guard(search, search->trim);
	struct libc_layout *layout = search->layout;

	/* At this point `three_state` comes from the version alone. Every such version has a flag, so not
	 * finding one is an error. */
	if (!guard)
		return layout->three_state
		               ? libc_search_fail(layout, "malloc_trim tests no initialisation flag")
		               : 0;
	if (!starts_uninitialised(search, guard))
		return libc_search_fail(layout, "malloc's initialisation flag starts with an unknown value");
	search->init = find_writer(search, guard->target);
	if (!search->init)
		return libc_search_fail(layout,
		                        "malloc_trim calls nothing that sets the initialisation flag");
	layout->flag = guard->target;
	layout->flag_size = guard->width;
	layout->three_state = guard->width == sizeof(int);
	return 0;
}

/* Finds the only store of 1 to the flag. A three-state flag must also have a store of 0, and a bool must have
 * no other store. */
static const struct code_step *find_last_store(const struct libc_search *search)
{
	const struct code_step *last = NULL;
	size_t ones = 0, others = 0;

	vec_foreach(step, &search->init->steps) {
		if (!(step->effect & CODE_WRITE) || step->target != search->layout->flag)
			continue;
		if (step->stores_one && step->width == search->layout->flag_size) {
			last = step;
			ones++;
		} else {
			others++;
		}
	}
	return ones == 1 && (others > 0) == search->layout->three_state ? last : NULL;
}

/* A step that runs if and only if the store did: one that it falls through to, and that nothing jumps to. */
static const struct code_step *find_step_after(const struct code_function *init,
                                               const struct code_step *store, uint64_t end)
{
	for (const struct code_step *step = store + 1; step < init->steps.items + init->steps.count; step++) {
		if (step[-1].effect & CODE_FLOW || step->address != step[-1].address + step[-1].length ||
		    step->address >= end || libc_code_find(init, CODE_JUMP | CODE_BRANCH, step->address))
			break;
		if (step->probeable)
			return step;
	}
	return NULL;
}

/* A bool flag is set before the arena is ready, and a thread that sees it in between can crash. A probe right
 * after the store would widen that window. So probe the return instead, if it is the only exit and every path
 * to it passes the store. */
static const struct code_step *find_return_after(const struct code_function *init,
                                                 const struct code_step *store, struct code_range range)
{
	const struct code_step *only = NULL;

	vec_foreach(step, &init->steps) {
		if (!code_range_holds(range, step->address))
			continue;
		if (step->effect & (CODE_FLOW & ~CODE_CALL) && step < store)
			return NULL;
		if (step->effect == CODE_JUMP && !code_range_holds(range, step->target))
			return NULL;
		if (step->effect == CODE_RETURN && only)
			return NULL;
		if (step->effect == CODE_RETURN)
			only = step;
	}
	return only && only->probeable ? only : NULL;
}

/* A jump into the middle of a decoded instruction means that we have the instruction boundaries wrong. */
static bool jumps_meet_boundaries(const struct code_function *function, struct code_range range)
{
	vec_foreach(step, &function->steps)
		if (step->effect & (CODE_JUMP | CODE_BRANCH) && code_range_holds(range, step->target) &&
		    !libc_code_step_at(function, step->target))
			return false;
	return true;
}

int libc_init_find_site(struct libc_search *search)
{
	struct libc_layout *layout = search->layout;
	const struct code_step *store, *done;
	struct code_range range;

	if (!search->init)
		return 0;
	if (search->init == search->trim)
		return libc_search_fail(
			layout, "malloc's initialisation is inlined, so one probe would miss its copies");
	store = find_last_store(search);
	if (!store || libc_code_range(search->code, store->address, &range) < 0)
		return libc_search_fail(layout,
		                        "malloc's initialisation has no single last store to its flag");
	if (!jumps_meet_boundaries(search->init, range))
		return libc_search_fail(layout, "malloc's initialisation cannot be decoded with certainty");
	layout->init_start = range.start;
	layout->init_end = range.end;
	done = layout->three_state ? NULL : find_return_after(search->init, store, range);
	if (!done)
		done = find_step_after(search->init, store, range.end);
	if (!done)
		return libc_search_fail(layout, "no instruction runs only after malloc's initialisation");
	return libc_search_site(search, done, &layout->init_done);
}
