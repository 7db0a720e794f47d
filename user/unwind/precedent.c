#include "unwind/precedent.h"

void precedent_begin(struct precedent *precedent, const struct registers *registers)
{
	arena_free(&precedent->arena);
	*precedent = (struct precedent){.registers = *registers};
}

/* Only return addresses and pointers into the stack can lead to a caller. Any other word is a saved variable.
 */
static bool leads_alike(const struct target *target, const struct mapping *stack, uint64_t shift,
                        uint64_t old, uint64_t new)
{
	const struct mapping *mapping;

	old = target_strip_signature(target, old);
	new = target_strip_signature(target, new);
	mapping = mapping_find(&target->mappings, old);
	return mapping == stack ? new == old + shift : !mapping || !mapping->executable || new == old;
}

bool precedent_holds(const struct precedent *precedent, struct target *target,
                     const struct registers *registers)
{
	const struct arch *arch = target->backend->arch;
	const struct registers *old = &precedent->registers;
	const struct mapping *stack = mapping_find(&target->mappings, old->value[arch->stack_pointer]);
	uint64_t shift = registers->value[arch->stack_pointer] - old->value[arch->stack_pointer], word;

	if (!precedent->stack.complete || !stack || registers->known != old->known)
		return false;
	for (int i = 0; i < arch->register_count; i++)
		if (register_is_known(old, i) &&
		    !leads_alike(target, stack, shift, old->value[i], registers->value[i]))
			return false;
	vec_foreach(read, &precedent->words)
		if (mapping_find(&target->mappings, read->address) != stack ||
		    target_read_ahead(target, read->address + shift, &word, sizeof(word)) < 0 ||
		    !leads_alike(target, stack, shift, read->value, word))
			return false;
	return true;
}
