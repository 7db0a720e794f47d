/* The input is a mapped ELF file, and also all of the process's memory. */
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
			           i % 4 * (target->backend->arch->link_register < 0 ? 1 : 0x200);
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
	const size_t machine = offsetof(Elf64_Ehdr, e_machine);
	const struct arch *arch = arch_of_elf_machine(size > machine ? data[machine] : 0) ?: &arch_x86_64;
	struct input input = {{arch, .read_memory = read_memory, .open_mapping = open_mapping,
	                       .open_in_root = open_in_root},
	                      data,
	                      size};
	struct mapping code = {
		.start = BASE, .end = BASE + 0x4000, .inode = 1, .path = "/a", .executable = true};
	cleanup(target_close) struct target target = {&input.backend, .mappings = {&code, 1, 1}};
	struct unwinder *unwinder = unwinder_new(&target, false);

	for (uint64_t at = BASE + 0x140; size && at < BASE + 0x800;
	     at += at < BASE + 0x1f0 ? 7 : 52 - at % 4) {
		struct registers registers = {.known = at % 3 ? ALL_REGISTERS
		                                              : 1ULL << arch->instruction_pointer |
		                                                        1ULL << arch->stack_pointer};
		struct stack stack;

		registers.value[arch->instruction_pointer] = at;
		registers.value[arch->stack_pointer] = at << 16;
		registers.value[arch->frame_pointer] = at << 17;
		stack = unwinder_unwind(unwinder, &registers, &arena);
		unwinder_list_variables(unwinder, &stack, &arena);
		unwinder_add_sources(unwinder, &stack, &arena);
		unwinder_name_variable(unwinder, at + 0xc0, &arena);
	}
	unwinder_free(unwinder);
	unwinder_flush();
	return 0;
}
