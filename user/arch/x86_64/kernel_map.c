#include "arch/x86_64/x86_64.h"

#define TERABYTE (1ULL << 40)

/* The direct map begins at a random address, below the vmalloc area. Stacks are in that area, as devices are,
 * unless the kernel was built without VMAP_STACK. The image and the modules have a range of their own. */
struct kernel_map x86_64_kernel_map(struct kernel_samples samples)
{
	uint64_t gap = MAX(samples.heap, samples.stack) - MIN(samples.heap, samples.stack),
		 reach = MAX(gap / 2, TERABYTE);

	return (struct kernel_map){.heap = {samples.heap - reach, samples.heap + reach},
	                           .image = {0xffffffff80000000, 0xffffffffff000000},
	                           .largest_stack = 32 << 10};
}
