#include "unwind/site.h"

#include "elf/demangle.h"

struct site *site_get(struct module *module, uint64_t address, bool returns_here)
{
	const uint64_t key[] = {address, returns_here};
	struct site *site = table_get(&module->sites, key, sizeof(key));

	if (site)
		return site;
	site = arena_new(&module->arena, struct site);
	site->function = symbols_find(&module->symbols, address - returns_here, STT_FUNC, &module->arena);
	site->function.name = demangle(&module->arena, site->function.name);
	site->rule = cfi_rule_at(module->cfi, address - returns_here);
	if (returns_here) {
		site->call = code_call_before(module, address);
		site->entry = code_is_entry(module, address);
	}
	table_set(&module->arena, &module->sites, key, sizeof(key), site);
	return site;
}

void site_recover_frame_pointer(const struct module *module, struct site *site, struct registers *registers)
{
	if (registers->known & 1U << REGISTER_BP || !site->rule.needs_bp || !site->function.name)
		return;
	if (!site->measured)
		site->frame_size = code_frame_size(module, &site->function, site->rule.address);
	site->measured = true;
	if (site->frame_size < 0)
		return;
	registers->value[REGISTER_BP] = registers->value[REGISTER_SP] + site->frame_size;
	registers->known |= 1U << REGISTER_BP;
}
