#include "elf/elf_header.h"

enum {
	MOST_SEGMENTS = 256
};

int elf_header_read(int fd, Elf64_Ehdr *ret)
{
	ssize_t got = pread(fd, ret, sizeof(*ret), 0);

	if (got < 0)
		return -errno;
	if (got != sizeof(*ret) || memcmp(ret->e_ident, ELFMAG, SELFMAG) != 0)
		return -ENOEXEC;
	if (ret->e_ident[EI_CLASS] == ELFCLASS32)
		return -EPROTONOSUPPORT;
	if (ret->e_ident[EI_DATA] != ELFDATA2LSB || !arch_of_elf_machine(ret->e_machine))
		return -EOPNOTSUPP;
	/* A section table with a count of 0 means that there are more than 65,279 sections. */
	if (ret->e_ident[EI_CLASS] != ELFCLASS64 || ret->e_phnum > MOST_SEGMENTS ||
	    (ret->e_shoff && !ret->e_shnum))
		return -ENOEXEC;
	return 0;
}
