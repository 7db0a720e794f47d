#include "unwind/variables.h"

enum {
	REACH = 2048,        /* bytes of a function that are decoded on each side of the address */
	NAMELESS_REACH = 96, /* the same where no symbol gives the function's bounds */
	MOST_CALLEES = 32
};

static struct code_range range_around(const struct module *module, uint64_t address, bool is_start,
                                      struct arena *arena)
{
	struct symbol function = symbols_find(&module->symbols, address, STT_FUNC, arena);

	if (!function.name)
		return (struct code_range){is_start ? address : address + 1, address + NAMELESS_REACH};
	return (struct code_range){address - function.start > REACH ? address + 1 : function.start,
	                           MIN(function.start + function.size, address + REACH)};
}

static void decode(const struct module *module, struct step_decoder *decoder, struct code_range range,
                   struct arena *arena, struct code_function *code)
{
	uint8_t bytes[2 * REACH];

	range.end = range.start + module->code.read(module->code.file, range.start, bytes,
	                                            MIN(range.end - range.start, sizeof(bytes)));
	code->range = range;
	module->arch->step_decoder->decode(decoder, bytes, range, arena, code);
}

void variables_list(const struct module *module, uint64_t address, struct arena *arena, address_vec *list)
{
	cleanup(arena_free) struct arena scratch = {};
	struct code_function code = {};
	struct step_decoder *decoder;
	size_t own_steps, callees = 0;

	if (module->arch->step_decoder->open(&decoder) < 0)
		return;
	decode(module, decoder, range_around(module, address, false, &scratch), &scratch, &code);
	own_steps = code.steps.count;
	for (size_t i = 0; i < code.steps.count; i++) {
		struct code_step step = code.steps.items[i];

		if (step.target && !(step.effect & CODE_FLOW))
			vec_push(arena, list, step.target);
		else if (step.target && step.effect == CODE_CALL && i < own_steps && callees++ < MOST_CALLEES)
			decode(module, decoder, range_around(module, step.target, true, &scratch), &scratch,
			       &code);
	}
	module->arch->step_decoder->close(decoder);
}
