#include "model/syscall.h"

#include <seccomp.h>

#define AS_NAME(name) [SYSCALL_##name] = #name,
const char *const syscall_id_names[SYSCALL_IDS] = {[SYSCALL_UNKNOWN] = "unknown", SYSCALLS(AS_NAME)};

const char *syscall_name(struct arena *arena, const char *arch, int number)
{
	cleanup(freep) char *name = seccomp_syscall_resolve_num_arch(seccomp_arch_resolve_name(arch), number);

	return name ? arena_strdup(arena, name) : arena_printf(arena, "system call %d", number);
}
