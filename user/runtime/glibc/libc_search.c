#include "runtime/glibc/libc_search.h"

#include <stdarg.h>

void libc_search_explain(struct libc_layout *layout, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(layout->problem, sizeof(layout->problem), format, arguments);
	va_end(arguments);
}

bool libc_search_is_variable(const struct libc_search *search, uint64_t address, size_t size)
{
	const Elf64_Phdr *home = elf_file_segment_at(search->file, address, size);
	size_t count;
	const Elf64_Phdr *segments = elf_file_segments(search->file, &count);

	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_GNU_RELRO && address - segments[i].p_vaddr < segments[i].p_memsz)
			return false;
	return address && address % size == 0 && home && home->p_flags & PF_W;
}

const struct code_step *libc_search_guard(const struct libc_search *search,
                                          const struct code_function *function)
{
	vec_foreach(step, &function->steps) {
		if (step->effect & (CODE_FLOW | CODE_TAKE))
			break;
		if (step->effect == CODE_READ &&
		    (step->width == sizeof(bool) || step->width == sizeof(int)) &&
		    libc_search_is_variable(search, step->target, step->width))
			return step;
	}
	return NULL;
}

int libc_search_site(const struct libc_search *search, const struct code_step *step, struct code_site *ret)
{
	if (!step->probeable || elf_file_offset_of(search->file, step->address, &ret->file_offset) < 0)
		return libc_search_fail(search->layout,
		                        "the instruction at 0x%" PRIx64 " cannot be probed safely",
		                        step->address);
	ret->address = step->address;
	return 0;
}
