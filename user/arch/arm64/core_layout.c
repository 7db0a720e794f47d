#include <elf.h>

#include "arch/arm64/arm64.h"
#include "arch/arm64/instruction.h"
#include "arch/arm64/registers.h"

enum {
	NUMBER_REGISTER = 8
};

static uint32_t instruction_at(const struct interrupted_thread *thread, int offset)
{
	uint32_t word;

	memcpy(&word, thread->code + CODE_BEFORE_CALL + offset, sizeof(word));
	return word;
}

/* The error has overwritten the first argument. It is known if the straight code before `svc` copies it from
 * a register, and does not change that register afterwards. */
static void recover_first_argument(struct interrupted_thread *thread)
{
	uint32_t changed = 0;

	for (int offset = -2 * INSTRUCTION_SIZE; offset >= -CODE_BEFORE_CALL; offset -= INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(thread, offset), source = bits(word, 16, 5);
		enum code_effect effect = arm64_flow(word, 0).effect;

		if (matches(word, 0x7fe0ffff, 0x2a0003e0) && !(changed >> source & 1)) /* mov x0, xN */
			thread->registers[0] = source == ZERO_REGISTER ? 0 : thread->registers[source];
		if (effect == CODE_BRANCH)
			continue;
		changed |= arm64_written_registers(word);
		if (effect || changed & 1)
			return;
	}
}

/* Before the kernel looks at a signal, it puts the first argument back and returns to the `svc`, so that the
 * call can be repeated. It undoes that only for a handler, and then makes the call fail with EINTR. */
static int find_interrupted_call(struct interrupted_thread *thread)
{
	uint64_t *registers = thread->registers;

	if (registers[NUMBER_REGISTER] > INT16_MAX)
		return NO_CALL;
	if (instruction_at(thread, 0) == SVC)
		registers[ARM64_PC] += INSTRUCTION_SIZE;
	else if (instruction_at(thread, -INSTRUCTION_SIZE) == SVC && call_has_given_up(registers[0]))
		recover_first_argument(thread);
	else
		return NO_CALL;
	return (int)registers[NUMBER_REGISTER];
}

const struct core_layout arm64_core_layout = {
	.count = ARM64_REGISTERS + 1, /* and pstate */
	.call_number = -1,
	.thread_pointer = -1,
	.thread_pointer_note = NT_ARM_TLS,
	.context_registers = 23,
	.find_interrupted_call = find_interrupted_call,
};
