/* The map is right for each size of address space that a kernel can be built with. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/arch.h"

static const struct layout {
	const struct arch *arch;
	struct kernel_samples samples;
	uint64_t other_memory, device;
} layouts[] = {
	{&arch_x86_64,
         {0xffff888004a10000, 0xffffc90000210000, 0xffffffff82200000},
         0xffff890000000000,
         0xffffc90000005000},
	/* 48 bits: without KASLR, and with the direct map at the very top of its half. */
	{&arch_arm64,
         {0xffff000004a10000, 0xffff800009e10000, 0xffff800009000000},
         0xffff7fffffff0000,
         0xffff800008005000},
	{&arch_arm64,
         {0xffff7fff84a10000, 0xffff800008210000, 0xffffcb060ac00000},
         0xffff7fff00000000,
         0xffff800008005000},
	/* 39 bits, where all of it is smaller than a terabyte. */
	{&arch_arm64,
         {0xffffff8004a10000, 0xffffffc008210000, 0xffffffd60ac00000},
         0xffffffbfffff0000,
         0xffffffc008005000},
	/* 52 bits, with pages of 64 KB. */
	{&arch_arm64,
         {0xfff0000004a10000, 0xffff800008210000, 0xffffcb060ac00000},
         0xfffe000000000000,
         0xffff800008050000},
};

static void memory_can_be_followed_and_a_device_cannot(void **state)
{
	(void)state;
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts); layout++) {
		struct kernel_map map = layout->arch->kernel_map(layout->samples);

		assert_true(address_range_has(map.heap, layout->samples.heap));
		assert_true(address_range_has(map.heap, layout->other_memory));
		assert_true(address_range_has(map.image, layout->samples.image + (16 << 20)));
		assert_false(address_range_has(map.image, layout->other_memory));
		assert_false(address_range_has(map.heap, layout->device));
		assert_true(map.image_has_devices || !address_range_has(map.image, layout->device));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(memory_can_be_followed_and_a_device_cannot)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
