/* The input is a mapped ELF file, and also all of the process's memory. */
#include "arch/x86_64/registers.h"
#include "elf/sections.h"
#include "unwind/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define BASE 0x10000

struct input {
	struct target_backend backend;
	const uint8_t *bytes;
	size_t size;
};

/* Most words point into the code, so that the unwinder goes on. */
static ssize_t read_memory(const struct target *target, const struct memory_span *spans, size_t count)
{
	const struct input *input = (const struct input *)target->backend;
	ssize_t total = 0;

	for (const struct memory_span *span = spans; span < spans + count; total += span++->size) {
		uint64_t *words = span->buffer;

		for (size_t i = 0; i < span->size / sizeof(*words); i++)
			words[i] = BASE +
			           4 * input->bytes[(span->address / sizeof(*words) + i) % input->size] +
			           i % 4;
	}
	return total;
}

static int open_mapping(const struct target *target, unused const struct mapping *mapping)
{
	const struct input *input = (const struct input *)target->backend;

	return sections_memory_file(input->bytes, input->size);
}

static int open_in_root(const struct target *target, unused const char *path)
{
	return open_mapping(target, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct input input = {{&arch_x86_64, .read_memory = read_memory, .open_mapping = open_mapping,
	                       .open_in_root = open_in_root},
	                      data,
	                      size};
	struct mapping code = {
		.start = BASE, .end = BASE + 0x4000, .inode = 1, .path = "/a", .executable = true};
	cleanup(target_close) struct target target = {&input.backend, .mappings = {&code, 1, 1}};
	struct unwinder *unwinder = unwinder_new(&target, false);

	for (uint64_t at = BASE + 0x140; size && at < BASE + 0x200; at += 7) {
		struct registers registers = {
			.value = {[REGISTER_IP] = at, [REGISTER_SP] = at << 16, [REGISTER_BP] = at << 17},
			.known = at % 2 ? ALL_REGISTERS : 1ULL << REGISTER_IP | 1ULL << REGISTER_SP};
		struct stack stack = unwinder_unwind(unwinder, &registers, &arena);

		unwinder_add_sources(unwinder, &stack, &arena);
		unwinder_name_variable(unwinder, at + 0xc0, &arena);
	}
	unwinder_free(unwinder);
	unwinder_flush();
	return 0;
}
