/* Checks an untrusted file's ELF header before libelf sees it, because libelf allocates memory for every
 * section that the header claims. */
#pragma once

#include <elf.h>

#include "arch/arch.h"

/* Fails with -ENOEXEC if this is not a valid ELF file, -EPROTONOSUPPORT if it is a 32-bit one, and
 * -EOPNOTSUPP if its processor has no table in user/arch. */
int elf_header_read(int fd, Elf64_Ehdr *ret);
