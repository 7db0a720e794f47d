/* The input is a mapped ELF file, and also all of the process's memory. */
#include "elf/sections.h"
#include "unwind/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define BASE 0x10000

struct input {
	const uint8_t *bytes;
	size_t size;
};

/* Most words point into the code, so that the unwinder goes on. */
static int read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct input *input = context;
	uint64_t *words = buffer;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = BASE + 4 * input->bytes[(address / sizeof(*words) + i) % input->size] + i % 4;
	return 0;
}

static int open_mapping(void *context, unused const struct mapping *mapping)
{
	const struct input *input = context;

	return sections_memory_file(input->bytes, input->size);
}

static int open_in_root(void *context, unused const char *path)
{
	return open_mapping(context, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct input input = {data, size};
	struct mapping code = {
		.start = BASE, .end = BASE + 0x4000, .inode = 1, .path = "/a", .executable = true};
	mapping_vec mappings = {&code, 1, 1};
	struct unwind_target target = {.mappings = &mappings,
	                               .context = &input,
	                               .read = read_memory,
	                               .open_mapping = open_mapping,
	                               .open_in_root = open_in_root};
	struct unwinder *unwinder = unwinder_new(&target);

	for (uint64_t at = BASE + 0x140; size && at < BASE + 0x200; at += 7) {
		struct registers registers = {
			.value = {[REGISTER_IP] = at, [REGISTER_SP] = at << 16, [REGISTER_BP] = at << 17},
			.known = at % 2 ? ALL_REGISTERS : 1U << REGISTER_IP | 1U << REGISTER_SP};
		struct stack stack = unwinder_unwind(unwinder, &registers, &arena);

		unwinder_add_sources(unwinder, &stack, &arena);
		unwinder_name_variable(unwinder, at + 0xc0, &arena);
	}
	unwinder_free(unwinder);
	unwinder_flush();
	return 0;
}
