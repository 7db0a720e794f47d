#include "collect/kernel/kernel_memory.h"

#include <limits.h>

#include "kernel_record.h"

/* On every processor, all that is worth reading lies between these. */
#define KERNEL_START 0xff00000000000000ULL
#define KERNEL_END 0xffffffffff000000ULL

enum {
	LINE_SIZE = 512,
	LINES = 512,
	DEEPEST_PATH = 64
};

struct cache_line {
	uint64_t address;
	bool is_mapped;
	uint8_t bytes[LINE_SIZE];
};

void kernel_find_map(struct kernel_memory *memory, const struct arch *arch, uint64_t own_task)
{
	memory->own_task = own_task;
	memory->map = arch->kernel_map(
		(struct kernel_samples){own_task, kernel_get(memory, own_task, AT_TASK_STACK),
	                                kernel_get(memory, own_task, AT_TASK_SCHEDULER)});
}

bool kernel_is_static(const struct kernel_memory *memory, uint64_t address)
{
	return address_range_has(memory->map.image, address);
}

bool kernel_is_plain(const struct kernel_memory *memory, uint64_t address)
{
	return address % 8 == 0 && (address_range_has(memory->map.heap, address) ||
	                            (kernel_is_static(memory, address) && !memory->map.image_has_devices));
}

static bool peek(struct kernel_memory *memory, uint64_t address, void *buffer, size_t size)
{
	int r = kernel_probe_peek(memory->probe, address, buffer, size);

	if (r < 0 && r != -EFAULT)
		memory->error = r;
	return r == 0;
}

static const struct cache_line *line_at(struct kernel_memory *memory, uint64_t address)
{
	struct cache_line *line;

	memory->lines = memory->lines ?: arena_array(memory->arena, struct cache_line, LINES);
	line = &memory->lines[(address / LINE_SIZE ^ address >> 18) % LINES];
	if (line->address != address) {
		line->address = address;
		line->is_mapped = peek(memory, address, line->bytes, LINE_SIZE);
	}
	return line->is_mapped ? line : NULL;
}

bool kernel_read(struct kernel_memory *memory, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t at = address + done;
		const struct cache_line *line;

		if (at < KERNEL_START || at >= KERNEL_END)
			return false;
		if (size > LINE_SIZE) {
			part = MIN(size - done, LARGEST_PEEK);
			if (!peek(memory, at, (char *)buffer + done, part))
				return false;
			continue;
		}
		part = MIN(size - done, LINE_SIZE - at % LINE_SIZE);
		line = line_at(memory, at - at % LINE_SIZE);
		if (!line)
			return false;
		memcpy((char *)buffer + done, line->bytes + at % LINE_SIZE, part);
	}
	return true;
}

uint64_t kernel_word(struct kernel_memory *memory, uint64_t address)
{
	uint64_t word;

	return kernel_read(memory, address, &word, sizeof(word)) ? word : 0;
}

static bool can_use(struct kernel_memory *memory, uint64_t address, enum kernel_field field)
{
	if (address && !kernel_has(memory, field))
		memory->missing = kernel_field_name(field);
	return address && kernel_has(memory, field);
}

uint64_t kernel_member(struct kernel_memory *memory, uint64_t object, enum kernel_field field)
{
	return can_use(memory, object, field) ? object + memory->layout->offsets[field] : 0;
}

uint64_t kernel_container(struct kernel_memory *memory, uint64_t member, enum kernel_field field)
{
	return can_use(memory, member, field) ? member - memory->layout->offsets[field] : 0;
}

uint64_t kernel_get(struct kernel_memory *memory, uint64_t object, enum kernel_field field)
{
	return kernel_word(memory, kernel_member(memory, object, field));
}

uint32_t kernel_get32(struct kernel_memory *memory, uint64_t object, enum kernel_field field)
{
	uint32_t value;

	return kernel_read(memory, kernel_member(memory, object, field), &value, sizeof(value)) ? value : 0;
}

uint64_t kernel_first_in_list(struct kernel_memory *memory, uint64_t head)
{
	uint64_t node = kernel_word(memory, head);

	return node == head ? 0 : node;
}

const char *kernel_text(struct kernel_memory *memory, uint64_t address)
{
	char text[NAME_MAX + 1] = "";

	for (size_t i = 0; i < NAME_MAX && kernel_read(memory, address + i, &text[i], 1) && text[i]; i++)
		;
	return arena_strdup(memory->arena, text);
}

const char *kernel_path(struct kernel_memory *memory, uint64_t node, enum kernel_field parent,
                        enum kernel_field name)
{
	const char *path = "";

	for (int depth = 0; node && depth < DEEPEST_PATH; depth++) {
		uint64_t above = kernel_get(memory, node, parent);

		if (!above || above == node)
			return *path ? path : "/";
		path = arena_printf(memory->arena, "/%s%s",
		                    kernel_text(memory, kernel_get(memory, node, name)), path);
		node = above;
	}
	return NULL;
}

const char *kernel_cgroup_path(struct kernel_memory *memory, uint64_t cgroup)
{
	return kernel_path(memory, kernel_get(memory, cgroup, AT_CGROUP_NODE), AT_KERNFS_PARENT,
	                   AT_KERNFS_NAME);
}
