#include "unwind/variables.h"

enum {
	REACH = 2048, /* bytes of a function that are decoded on each side of the address */
	MOST_CALLEES = 32
};

/* A frame's address is the last byte of its call, so the next byte begins an instruction. */
static void decode_around(struct module *module, uint64_t address, struct arena *arena,
                          struct code_function *code)
{
	struct code_range range = module_function_at(module, address);

	if (!code_range_holds(range, address))
		return;
	if (address - range.start > REACH)
		range.start = address + 1;
	range.end = MIN(range.end, range.start + (uint64_t)2 * REACH);
	module_decode(module, range, arena, code);
}

void variables_list(struct module *module, uint64_t address, struct arena *arena, address_vec *list)
{
	cleanup(arena_free) struct arena scratch = {};
	struct code_function code = {};
	size_t own_steps, callees = 0;

	decode_around(module, address, &scratch, &code);
	own_steps = code.steps.count;
	for (size_t i = 0; i < code.steps.count; i++) {
		struct code_step step = code.steps.items[i];

		if (step.target && !(step.effect & CODE_FLOW))
			vec_push(arena, list, step.target);
		else if (step.target && step.effect == CODE_CALL && i < own_steps && callees++ < MOST_CALLEES)
			decode_around(module, step.target, &scratch, &code);
	}
}
