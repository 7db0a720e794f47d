#include "arch/x86_64/registers.h"
#include "arch/x86_64/x86_64.h"

enum {
	SYSCALL_SIZE = 2,
	NEAREST_CODE = 24, /* bytes before `syscall`, in which its number is loaded */
	READ = 0,
	/* The kernel's own errors, for a call that it may restart. */
	ERESTARTSYS = 512,
	ERESTART_RESTARTBLOCK = 516
};

/* Looks for `xor %eax,%eax` just before the instruction, or else the nearest `mov $NUMBER,%eax`. */
static int number_in_code(const uint8_t *syscall)
{
	if (syscall[-2] == 0x31 && syscall[-1] == 0xc0)
		return READ;
	for (const uint8_t *at = syscall - 5; at >= syscall - NEAREST_CODE; at--)
		if (at[0] == 0xb8 && at[2] <= 1 && !at[3] && !at[4])
			return at[1] | at[2] << 8;
	return UNKNOWN_CALL;
}

/* Once a handler has been set up, the kernel's note is gone. But `syscall` leaves the address that follows
 * it in rcx, and the kernel has either gone back to repeat the call or made it fail with EINTR. */
static int find_interrupted_call(struct interrupted_thread *thread)
{
	uint64_t *registers = thread->registers, error = -registers[REGISTER_AX];
	bool has_given_up = call_has_given_up(registers[REGISTER_AX]);
	bool was_cut_short = has_given_up || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK);

	if (thread->saved_number >= 0 && thread->saved_number <= INT16_MAX && was_cut_short)
		return (int)thread->saved_number;
	if (registers[REGISTER_CX] == registers[REGISTER_IP] + SYSCALL_SIZE &&
	    registers[REGISTER_AX] <= INT16_MAX) {
		registers[REGISTER_IP] += SYSCALL_SIZE;
		return (int)registers[REGISTER_AX];
	}
	if (registers[REGISTER_CX] == registers[REGISTER_IP] && has_given_up)
		return number_in_code(thread->code + CODE_BEFORE_CALL - SYSCALL_SIZE);
	return NO_CALL;
}

/* The places are those of the kernel's `struct user_regs_struct` and `struct sigcontext`. */
const struct core_layout x86_64_core_layout = {
	.count = 27,
	.places = (const int[X86_64_REGISTERS]){10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
	.call_number = 15,
	.thread_pointer = 21,
	.context_registers = 5,
	.context_places =
		(const int[X86_64_REGISTERS]){13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16},
	.find_interrupted_call = find_interrupted_call,
};
