/* The seeds are builds of tests/programs/model_libc.c: docs/internals/glibc.md has the command. */
#include <assert.h>
#include <sys/mman.h>

#include "elf/elf_file.h"
#include "runtime/glibc/libc_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What other readers ask of a file, and the locator does not. */
static void read_relocations(int fd)
{
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	const Elf64_Rela *relocations;
	size_t count;

	if (elf_file_open(fd, &file) < 0)
		return;
	relocations = elf_file_relocations(file, &count);
	for (size_t i = 0; i < MIN(count, 16); i++)
		elf_file_imports(file, elf_file_symbol_name(file, ELF64_R_SYM(relocations[i].r_info)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(closep) int fd = memfd_create("libc", MFD_CLOEXEC);
	struct libc_layout layout;
	bool found;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	found = libc_layout_locate(fd, &layout) == 0;
	assert(found == !layout.problem[0]);
	assert(found == !!layout.lock_parent.address);
	assert(!found || (layout.list_lock && layout.main_arena_lock && layout.stdio_list_lock));
	assert(!found || !layout.flag == !layout.init_done.address);
	assert(layout.init_done.file_offset <= size && layout.lock_parent.file_offset <= size);
	assert(strspn(layout.version, "0123456789.") == strlen(layout.version));
	read_relocations(fd);
	return 0;
}
