#include "runtime/glibc/libc_code.h"

/* The largest function that matters has 1.3 KB, and a whole search decodes under 8 KB. */
#define PART_SIZE_LIMIT 8192
#define TOTAL_SIZE_LIMIT 32768
#define PART_LIMIT 16

struct libc_code {
	const struct elf_file *file;
	struct arena *arena;
	struct function_bounds bounds;
	const struct step_decoder_ops *decoder_ops;
	struct step_decoder *decoder;
	VEC(const struct code_function *) functions;
	size_t total_size;
};

static size_t read_code(const void *file, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = elf_file_read_some(file, address, buffer, size);

	return MAX(got, 0);
}

int libc_code_open(const struct elf_file *file, struct arena *arena, struct libc_code **ret)
{
	struct libc_code *code = arena_new(arena, struct libc_code);
	int r;

	*code = (struct libc_code){
		.file = file, .arena = arena, .decoder_ops = elf_file_arch(file)->step_decoder};
	r = function_bounds_load(file, arena, &code->bounds);
	if (r < 0)
		return r;
	r = code->decoder_ops->open(&(struct code_image){file, .read = read_code}, &code->decoder);
	if (r < 0)
		return r;
	*ret = code;
	return 0;
}

void libc_code_close(struct libc_code *code)
{
	code->decoder_ops->close(code->decoder);
}

int libc_code_range(const struct libc_code *code, uint64_t address, struct code_range *ret)
{
	return function_bounds_find(&code->bounds, address, ret);
}

static void add_part(struct libc_code *code, struct code_function *function, struct code_range range)
{
	uint8_t bytes[PART_SIZE_LIMIT];
	uint64_t size = range.end - range.start;

	if (size > sizeof(bytes) || code->total_size + size > TOTAL_SIZE_LIMIT)
		return;
	code->total_size += size;
	if (elf_file_read(code->file, range.start, bytes, size) == 0)
		code->decoder_ops->decode(code->decoder, bytes, range, code->arena, function);
}

static void add_outside_parts(struct libc_code *code, struct code_function *function)
{
	size_t own_count = function->steps.count, parts = 0;

	for (size_t i = 0; i < own_count && parts < PART_LIMIT; i++) {
		struct code_step step = function->steps.items[i];
		struct code_range range;

		if (!(step.effect & (CODE_JUMP | CODE_BRANCH)) || !step.target ||
		    code_range_holds(function->range, step.target))
			continue;
		parts++;
		if (libc_code_range(code, step.target, &range) == 0 &&
		    !libc_code_step_at(function, range.start))
			add_part(code, function, range);
	}
}

const struct code_function *libc_code_function(struct libc_code *code, uint64_t entry)
{
	struct code_function *function;
	struct code_range range;

	vec_foreach(known, &code->functions)
		if ((*known)->range.start == entry)
			return *known;
	if (libc_code_range(code, entry, &range) < 0 || range.start != entry)
		return NULL;
	function = arena_new(code->arena, struct code_function);
	*function = (struct code_function){.range = range};
	add_part(code, function, range);
	if (!function->steps.count)
		return NULL;
	add_outside_parts(code, function);
	vec_push(code->arena, &code->functions, function);
	return function;
}

const struct code_function *libc_code_export(struct libc_code *code, const char *name)
{
	const Elf64_Sym *symbol = elf_file_export(code->file, name);

	return symbol ? libc_code_function(code, symbol->st_value) : NULL;
}

const struct code_step *libc_code_find(const struct code_function *function, unsigned effects,
                                       uint64_t target)
{
	vec_foreach(step, &function->steps)
		if (step->effect & effects && step->target == target)
			return step;
	return NULL;
}

const struct code_step *libc_code_step_at(const struct code_function *function, uint64_t address)
{
	vec_foreach(step, &function->steps)
		if (step->address == address)
			return step;
	return NULL;
}
