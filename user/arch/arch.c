#include "arch/arch.h"

static const struct arch *const arches[] = {&arch_x86_64, &arch_arm64};

const struct arch *arch_of_host(void)
{
#ifdef __x86_64__
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_arm64;
#else
#error "user/arch has no table for this processor"
#endif
}

const struct arch *arch_of_elf_machine(int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i]->elf_machine == machine)
			return arches[i];
	return NULL;
}

enum syscall_id arch_syscall_id(const struct syscall_abi *abi, int number)
{
	return number >= 0 && (size_t)number < abi->count ? abi->ids[number] : SYSCALL_UNKNOWN;
}

struct registers arch_registers_of(const struct arch *arch, const struct task_record *record,
                                   const struct task_record *earlier)
{
	struct registers registers = {.known = record->registers_known};
	int link = arch->link_register, ip = arch->instruction_pointer, sp = arch->stack_pointer;

	memcpy(registers.value, record->registers, sizeof(registers.value));
	if (link >= 0 && earlier && earlier->registers[ip] == record->registers[ip] &&
	    earlier->registers[sp] == record->registers[sp]) {
		registers.value[link] = earlier->registers[link];
		registers.known |= earlier->registers_known & 1ULL << link;
	}
	return registers;
}

struct syscall arch_syscall_of(const struct arch *arch, const struct task_record *record)
{
	const struct syscall_abi *abi = record->is_32_bit ? arch->compat_syscalls : arch->syscalls;
	uint64_t mask = record->is_32_bit ? UINT32_MAX : UINT64_MAX;
	struct syscall call = {arch_syscall_id(abi, record->syscall),
	                       record->is_32_bit ? -1 : record->syscall,
	                       .stack_pointer = record->registers[arch->stack_pointer]};

	for (size_t i = 0; i < ARRAY_SIZE(call.arguments); i++)
		call.arguments[i] = record->registers[abi->argument_registers[i]] & mask;
	return call;
}
