/* Where the running kernel keeps what, in its half of the address space. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct address_range {
	uint64_t start, end;
};

/* Three addresses that any task gives, from which a processor's table works out the map. */
struct kernel_samples {
	uint64_t heap;  /* the task itself */
	uint64_t stack; /* its stack */
	uint64_t image; /* something in the kernel's own file */
};

struct kernel_map {
	struct address_range heap;  /* the direct map of memory; no device's registers are in it */
	struct address_range image; /* holds the kernel's static variables */
	bool image_has_devices;     /* `image` is only an estimate, so a device's registers may be in it */
	uint64_t largest_stack;     /* in bytes */
};

static inline bool address_range_has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}
