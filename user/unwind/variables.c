#include "unwind/variables.h"

#include "elf/function_bounds.h"

enum {
	REACH = 2048, /* bytes of a function that are decoded on each side of the address */
	MOST_CALLEES = 32
};

struct lister {
	const struct module *module;
	struct arena arena;
	struct step_decoder *decoder;
	struct elf_file *file; /* opened at the first function that has no symbol */
	struct function_bounds bounds;
	struct code_function code;
};

static struct code_range function_at(struct lister *lister, uint64_t address)
{
	struct symbol symbol = symbols_find(&lister->module->symbols, address, STT_FUNC, &lister->arena);
	struct code_range range = {symbol.start, symbol.start + symbol.size};

	if (symbol.name)
		return range;
	if (!lister->file && elf_file_open(lister->module->file.fd, &lister->file) == 0)
		function_bounds_load(lister->file, &lister->arena, &lister->bounds);
	return function_bounds_find(&lister->bounds, address, &range) == 0 ? range : (struct code_range){};
}

/* A frame's address is the last byte of its call, so the next byte begins an instruction. */
static void decode_around(struct lister *lister, uint64_t address)
{
	const struct module *module = lister->module;
	struct code_range range = function_at(lister, address);
	uint8_t bytes[2 * REACH];

	if (!code_range_holds(range, address))
		return;
	if (address - range.start > REACH)
		range.start = address + 1;
	range.end = range.start + module->code.read(module->code.file, range.start, bytes,
	                                            MIN(range.end - range.start, sizeof(bytes)));
	module->arch->step_decoder->decode(lister->decoder, bytes, range, &lister->arena, &lister->code);
}

void variables_list(const struct module *module, uint64_t address, struct arena *arena, address_vec *list)
{
	struct lister lister = {.module = module};
	size_t own_steps, callees = 0;

	if (module->arch->step_decoder->open(&module->code, &lister.decoder) < 0)
		return;
	decode_around(&lister, address);
	own_steps = lister.code.steps.count;
	for (size_t i = 0; i < lister.code.steps.count; i++) {
		struct code_step step = lister.code.steps.items[i];

		if (step.target && !(step.effect & CODE_FLOW))
			vec_push(arena, list, step.target);
		else if (step.target && step.effect == CODE_CALL && i < own_steps && callees++ < MOST_CALLEES)
			decode_around(&lister, step.target);
	}
	module->arch->step_decoder->close(lister.decoder);
	if (lister.file)
		elf_file_close(lister.file);
	arena_free(&lister.arena);
}
