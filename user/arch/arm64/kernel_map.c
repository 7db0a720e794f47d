#include "arch/arm64/arm64.h"

#define LOWEST_ADDRESS 0xfff0000000000000
#define MIDDLE_OF_48_BITS 0xffff800000000000
#define LARGEST_IMAGE (64ULL << 20)

/* The direct map is the lower half of the kernel's addresses, which have from 36 to 48 bits. With 52 bits it
 * grows downwards, and ends where it would with 48. The image lies somewhere in the vmalloc area. */
struct kernel_map arm64_kernel_map(struct kernel_samples samples)
{
	uint64_t middle = -(1ULL << (63 - __builtin_clzll(~samples.heap | 1))),
		 heap_end = MAX(middle, MIDDLE_OF_48_BITS);

	return (struct kernel_map){
		.heap = {LOWEST_ADDRESS, heap_end},
		.image = {MAX(samples.image - LARGEST_IMAGE, heap_end), samples.image + LARGEST_IMAGE},
		.image_has_devices = true,
		.largest_stack = 64 << 10};
}
