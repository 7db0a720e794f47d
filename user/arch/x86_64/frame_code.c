/* What x86-64 instructions say about a stack frame. */
#include <capstone/capstone.h>

#include "arch/x86_64/x86_64.h"

enum {
	LONGEST_PLT_JUMP = 16,
	LONGEST_ENTRY = 128,
	LONGEST_FUNCTION = 64 << 10,
};

struct reader {
	csh engine;
	cs_insn *instruction;
	uint8_t *bytes;
	const uint8_t *next;
	size_t left;
	uint64_t address;
};

/* The capstone engine is never closed, since decoding its first instruction costs as much as
 * thousands of later ones. */
static struct reader reader_start(const struct code_image *image, uint64_t address, size_t size)
{
	static csh engine;
	static cs_insn *instruction;
	uint8_t *bytes = must(malloc(size + 1));

	if (!engine && cs_open(CS_ARCH_X86, CS_MODE_64, &engine) == CS_ERR_OK) {
		cs_option(engine, CS_OPT_DETAIL, CS_OPT_ON);
		instruction = cs_malloc(engine);
	}
	return (struct reader){
		engine, must(instruction), bytes, bytes, image->read(image->file, address, bytes, size),
		address};
}

static void reader_end(struct reader *reader)
{
	free(reader->bytes);
}

static const cs_insn *reader_next(struct reader *reader)
{
	if (!cs_disasm_iter(reader->engine, &reader->next, &reader->left, &reader->address,
	                    reader->instruction))
		return NULL;
	return reader->instruction;
}

static bool is_in_group(const cs_insn *instruction, int group)
{
	return memchr(instruction->detail->groups, group, instruction->detail->groups_count);
}

static bool leaves(const cs_insn *instruction)
{
	return is_in_group(instruction, CS_GRP_JUMP) || is_in_group(instruction, CS_GRP_RET);
}

/* The GOT slot that the instruction calls or jumps through, or 0. Other function pointers are ignored, since
 * they may have changed since the call. */
static uint64_t slot_of(const struct code_image *image, const cs_insn *instruction)
{
	const cs_x86_op *operand = instruction->detail->x86.operands;
	uint64_t slot = instruction->address + instruction->size + operand->mem.disp;

	if (operand->type != X86_OP_MEM || operand->mem.base != X86_REG_RIP)
		return 0;
	return image->is_got_slot(image->file, slot) ? slot : 0;
}

static uint64_t plt_slot(const struct code_image *image, uint64_t address)
{
	cleanup(reader_end) struct reader reader = reader_start(image, address, LONGEST_PLT_JUMP);
	const cs_insn *instruction = reader_next(&reader);

	if (instruction && instruction->id == X86_INS_ENDBR64)
		instruction = reader_next(&reader);
	return instruction && instruction->id == X86_INS_JMP ? slot_of(image, instruction) : 0;
}

static struct call_site call_before(const struct code_image *image, uint64_t return_address)
{
	/* The lengths of a call without prefixes. The forms that name their target are tried first. */
	static const size_t lengths[] = {5, 6, 2, 3, 4, 7};

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		cleanup(reader_end) struct reader reader =
			reader_start(image, return_address - lengths[i], lengths[i]);
		const cs_insn *instruction = reader_next(&reader);
		uint64_t target;

		if (!instruction || instruction->id != X86_INS_CALL || instruction->size != lengths[i])
			continue;
		if (instruction->detail->x86.operands->type != X86_OP_IMM)
			return (struct call_site){.found = true, .slot = slot_of(image, instruction)};
		target = instruction->detail->x86.operands->imm;
		return (struct call_site){true, target, plt_slot(image, target)};
	}
	return (struct call_site){};
}

static bool is_entry(const struct code_image *image, uint64_t return_address)
{
	uint64_t entry = image->entry_point, distance = return_address - entry;
	cleanup(reader_end) struct reader reader = {};
	const cs_insn *instruction;

	if (!entry || distance > LONGEST_ENTRY)
		return false;
	reader = reader_start(image, entry, distance);
	while ((instruction = reader_next(&reader)) && !leaves(instruction) && instruction->id != X86_INS_HLT)
		if (reader.address == return_address)
			return instruction->id == X86_INS_CALL;
	return false;
}

static bool is_register(const cs_insn *instruction, int index, x86_reg wanted)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	return index < x86->op_count && x86->operands[index].type == X86_OP_REG &&
	       x86->operands[index].reg == wanted;
}

static bool moves_stack(const cs_insn *instruction)
{
	switch (instruction->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
	case X86_INS_POP:
	case X86_INS_POPFQ:
	case X86_INS_ENTER:
	case X86_INS_LEAVE:
		return true;
	case X86_INS_XCHG:
		return is_register(instruction, 0, X86_REG_RSP) || is_register(instruction, 1, X86_REG_RSP);
	case X86_INS_CMP:
		return false;
	default:
		return is_register(instruction, 0, X86_REG_RSP);
	}
}

/* By how much the instruction lowers rsp; negative unless that is a constant. */
static int64_t stack_growth(const cs_insn *instruction)
{
	const cs_x86_op *operands = instruction->detail->x86.operands;

	if (instruction->id == X86_INS_PUSH && operands->type == X86_OP_REG)
		return operands->size;
	if (operands[1].type != X86_OP_IMM)
		return -1;
	return instruction->id == X86_INS_SUB   ? operands[1].imm
	       : instruction->id == X86_INS_ADD ? -operands[1].imm
	                                        : -1;
}

static bool calls(const cs_insn *instruction)
{
	return instruction->id == X86_INS_CALL || instruction->id == X86_INS_SYSCALL;
}

/* Reads up to the first call or jump, and leaves it as the current instruction. */
static int64_t read_prologue(struct reader *reader, uint64_t *ret_end)
{
	const cs_insn *instruction;
	int64_t size = -1;

	while ((instruction = reader_next(reader))) {
		if (leaves(instruction) || calls(instruction))
			return size;
		if (size < 0) {
			if (instruction->id == X86_INS_MOV && is_register(instruction, 0, X86_REG_RBP) &&
			    is_register(instruction, 1, X86_REG_RSP))
				size = 0;
			*ret_end = reader->address;
		} else if (moves_stack(instruction)) {
			if (stack_growth(instruction) < 0 || stack_growth(instruction) > INT32_MAX)
				return -1;
			size += stack_growth(instruction);
			*ret_end = reader->address;
		}
	}
	return -1;
}

static bool jumps_into(const cs_insn *instruction, uint64_t start, uint64_t end)
{
	const cs_x86_op *operand = instruction->detail->x86.operands;

	return is_in_group(instruction, CS_GRP_JUMP) && operand->type == X86_OP_IMM &&
	       (uint64_t)operand->imm >= start && (uint64_t)operand->imm < end;
}

/* rsp may move only in the prologue, which runs once, and in a branch-free epilogue. So alloca(), arguments
 * on the stack and jumps to a cold part, which could hold either, all make the size unknown. */
static int64_t frame_size(const struct code_image *image, struct code_range function, uint64_t address)
{
	cleanup(reader_end) struct reader reader =
		reader_start(image, function.start, MIN(function.end - function.start, LONGEST_FUNCTION));
	uint64_t body = 0, end = function.end;
	int64_t size = read_prologue(&reader, &body);
	bool leaving = false;

	if (size < 0 || address < body)
		return -1;
	for (const cs_insn *instruction = reader.instruction; instruction;
	     instruction = reader_next(&reader)) {
		bool is_exit =
			instruction->id == X86_INS_RET || (leaving && instruction->id == X86_INS_JMP &&
		                                           !jumps_into(instruction, function.start + 1, end));
		bool strays = leaving ? leaves(instruction) || calls(instruction)
		                      : jumps_into(instruction, 0, body) ||
		                                jumps_into(instruction, end, UINT64_MAX);

		if ((leaving && address - instruction->address < instruction->size) || (strays && !is_exit))
			return -1;
		leaving = !is_exit && (leaving || moves_stack(instruction));
	}
	return reader.address == end ? size : -1;
}

const struct frame_code_ops x86_64_frame_code = {call_before, is_entry, .frame_size = frame_size};
