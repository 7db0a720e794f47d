#include "target/target.h"

void target_close(struct target *target)
{
	arena_free(&target->arena);
	*target = (struct target){};
}

int target_read_mappings(struct target *target)
{
	if (!target->has_read_mappings)
		target->mappings_error =
			target->backend->read_mappings(target, &target->arena, &target->mappings);
	target->has_read_mappings = true;
	return target->mappings_error;
}

int target_read_now(const struct target *target, const struct memory_span *spans, size_t count)
{
	ssize_t left = target->backend->read_memory(target, spans, count);

	if (left < 0)
		return (int)left;
	for (size_t i = 0; i < count; i++)
		left -= (ssize_t)spans[i].size;
	return left ? -EFAULT : 0;
}

/* How many bits an address has depends on the kernel's build: 39, 42, 47, 48 or 52. The main thread's stack
 * is at the top of them, unless the process has asked for the 4 more that 52 allows. */
uint64_t target_strip_signature(const struct target *target, uint64_t address)
{
	const mapping_vec *mappings = &target->mappings;

	if (!target->backend->arch->signs_return_addresses || !mappings->count)
		return address;
	return address & UINT64_MAX >> __builtin_clzll((mappings->items[mappings->count - 1].end - 1) | 1);
}
