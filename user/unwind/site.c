#include "unwind/site.h"

#include "elf/demangle.h"

/* Recognises the code that has no call frame information, where the architecture has such. A signal frame
 * comes first: old kernels describe theirs, but not the registers in it. */
static void recognise_code(const struct module *module, uint64_t address, bool returns_here,
                           struct site *site)
{
	const struct frame_code_ops *ops = module->arch->frame_code;
	struct code_range function = {site->function.start, site->function.start + site->function.size};
	int saved_registers = ops->saved_registers ? ops->saved_registers(&module->code, address) : 0;

	if (saved_registers)
		site->rule =
			(struct cfi_rule){CFI_SIGNAL, site->rule.address, .saved_registers = saved_registers};
	else if (site->rule.kind == CFI_NONE && !returns_here && ops->is_frameless &&
	         ops->is_frameless(&module->code, function, address))
		site->rule = (struct cfi_rule){CFI_CALLED, address, .is_leaf = true, .is_frameless = true};
}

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
	recognise_code(module, address, returns_here, site);
	if (returns_here) {
		site->call = module->arch->frame_code->call_before(&module->code, address);
		site->entry = module->arch->frame_code->is_entry(&module->code, address);
	}
	table_set(&module->arena, &module->sites, key, sizeof(key), site);
	return site;
}

void site_recover_frame_pointer(struct module *module, struct site *site, struct registers *registers)
{
	const struct arch *arch = module->arch;

	if (register_is_known(registers, arch->frame_pointer) || !site->rule.needs_frame_pointer)
		return;
	if (!site->measured)
		site->frame_size = arch->frame_code->frame_size(
			&module->code, module_function_at(module, site->rule.address), site->rule.address);
	site->measured = true;
	if (site->frame_size < 0)
		return;
	registers->value[arch->frame_pointer] = registers->value[arch->stack_pointer] + site->frame_size;
	registers->known |= 1ULL << arch->frame_pointer;
}
