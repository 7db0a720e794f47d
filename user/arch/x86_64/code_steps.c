/* x86-64 instructions as steps, for the search for glibc's locks. */
#include <capstone/capstone.h>

#include "arch/x86_64/x86_64.h"

static const struct {
	x86_reg whole, half;
	bool survives_calls;
} registers[] = {
	{X86_REG_RAX, X86_REG_EAX, false},  {X86_REG_RCX, X86_REG_ECX, false},
	{X86_REG_RDX, X86_REG_EDX, false},  {X86_REG_RSI, X86_REG_ESI, false},
	{X86_REG_RDI, X86_REG_EDI, false},  {X86_REG_R8, X86_REG_R8D, false},
	{X86_REG_R9, X86_REG_R9D, false},   {X86_REG_R10, X86_REG_R10D, false},
	{X86_REG_R11, X86_REG_R11D, false}, {X86_REG_RBX, X86_REG_EBX, true},
	{X86_REG_RBP, X86_REG_EBP, true},   {X86_REG_R12, X86_REG_R12D, true},
	{X86_REG_R13, X86_REG_R13D, true},  {X86_REG_R14, X86_REG_R14D, true},
	{X86_REG_R15, X86_REG_R15D, true},
};

struct step_decoder {
	csh handle;
	cs_insn *instruction;
	/* What lea last put in each register. Jumps are ignored, so a value can be wrong; the search's
	 * cross-checks catch that. */
	uint64_t pointers[ARRAY_SIZE(registers)];
	/* The variable that the last instruction loaded (into `loaded_into`), and the variable that it
	 * compared with 0. */
	uint64_t loaded, tested;
	x86_reg loaded_into;
};

static int open_decoder(unused const struct code_image *image, struct step_decoder **ret)
{
	cleanup(freep) struct step_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
		return -ENOMEM;
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->instruction = cs_malloc(decoder->handle);
	if (!decoder->instruction) {
		cs_close(&decoder->handle);
		return -ENOMEM;
	}
	*ret = take(decoder);
	return 0;
}

static void close_decoder(struct step_decoder *decoder)
{
	cs_free(decoder->instruction, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static enum code_effect flow_effect(const struct step_decoder *decoder)
{
	switch (decoder->instruction->id) {
	case X86_INS_CALL:
		return CODE_CALL;
	case X86_INS_JMP:
		return CODE_JUMP;
	case X86_INS_RET:
		return CODE_RETURN;
	default:
		return cs_insn_group(decoder->handle, decoder->instruction, CS_GRP_JUMP) ? CODE_BRANCH
		                                                                         : CODE_OTHER;
	}
}

/* Decides by mnemonic and operand position, since capstone 4's access flags are wrong for
 * cmpxchg and others. */
static enum code_effect memory_effect(unsigned id, bool is_destination)
{
	switch (id) {
	case X86_INS_NOP:
		return CODE_OTHER;
	case X86_INS_LEA:
		return CODE_POINT;
	case X86_INS_CMPXCHG:
		return CODE_TAKE;
	case X86_INS_XCHG:
	case X86_INS_XADD:
	case X86_INS_DEC:
		return CODE_RELEASE;
	case X86_INS_ADD:
	case X86_INS_SUB:
		return is_destination ? CODE_RELEASE : CODE_READ;
	case X86_INS_CMP:
	case X86_INS_TEST:
	case X86_INS_PUSH:
		return CODE_READ;
	default:
		return is_destination ? CODE_STORE : CODE_READ;
	}
}

static uint64_t variable_of(const struct step_decoder *decoder, const x86_op_mem *memory)
{
	if (memory->segment != X86_REG_INVALID || memory->index != X86_REG_INVALID)
		return 0;
	if (memory->base == X86_REG_RIP)
		return decoder->instruction->address + decoder->instruction->size + memory->disp;
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (memory->base == registers[i].whole && decoder->pointers[i])
			return decoder->pointers[i] + memory->disp;
	return 0;
}

static void track_pointers(struct step_decoder *decoder, const struct code_step *step)
{
	const cs_insn *instruction = decoder->instruction;
	const cs_x86_op *first = &instruction->detail->x86.operands[0];
	bool overwrites = instruction->detail->x86.op_count && first->type == X86_OP_REG &&
	                  instruction->id != X86_INS_CMP && instruction->id != X86_INS_TEST &&
	                  instruction->id != X86_INS_PUSH;

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (overwrites && (first->reg == registers[i].whole || first->reg == registers[i].half))
			decoder->pointers[i] = step->effect == CODE_POINT ? step->target : 0;
		else if (step->effect == CODE_CALL && !registers[i].survives_calls)
			decoder->pointers[i] = 0;
	}
}

static void track_tests(struct step_decoder *decoder, const struct code_step *step)
{
	const cs_x86_op *operands = decoder->instruction->detail->x86.operands;
	unsigned id = decoder->instruction->id;
	bool reads = step->effect == CODE_READ;

	if (id == X86_INS_CMP && reads && operands[1].type == X86_OP_IMM && operands[1].imm == 0)
		decoder->tested = step->target;
	else if (id == X86_INS_TEST && !reads && operands[1].type == X86_OP_REG &&
	         operands[0].reg == decoder->loaded_into && operands[1].reg == decoder->loaded_into)
		decoder->tested = decoder->loaded;
	else
		decoder->tested = 0;
	decoder->loaded = id == X86_INS_MOV && reads ? step->target : 0;
	decoder->loaded_into = operands[0].reg;
}

/* The kernel refuses a uprobe on an instruction with a lock prefix or a segment prefix other than fs and gs,
 * and on an interrupt. Vector instructions are unsafe too: the kernel picks the jumps that it emulates by
 * their opcode byte, and vzeroupper has the same one as `ja`. */
static bool is_probeable(const struct step_decoder *decoder)
{
	static const uint8_t vector_escapes[] = {0xc4, 0xc5, 0x62};
	const cs_insn *instruction = decoder->instruction;
	const uint8_t *prefixes = instruction->detail->x86.prefix;
	uint8_t segment = prefixes[1];

	return prefixes[0] != X86_PREFIX_LOCK &&
	       (!segment || segment == X86_PREFIX_FS || segment == X86_PREFIX_GS) &&
	       !memchr(vector_escapes, instruction->bytes[segment ? 1 : 0], sizeof(vector_escapes)) &&
	       !cs_insn_group(decoder->handle, instruction, CS_GRP_INT);
}

/* An exchange with memory is atomic even without the prefix. */
static bool tries_lock(const cs_insn *instruction)
{
	unsigned id = instruction->id;

	return id == X86_INS_XCHG || (instruction->detail->x86.prefix[0] == X86_PREFIX_LOCK &&
	                              (id == X86_INS_CMPXCHG || id == X86_INS_BTS || id == X86_INS_DEC));
}

static struct code_step describe(const struct step_decoder *decoder)
{
	const cs_insn *instruction = decoder->instruction;
	const cs_x86_op *operands = instruction->detail->x86.operands;
	size_t count = instruction->detail->x86.op_count;
	struct code_step step = {
		.address = instruction->address,
		.length = instruction->size,
		.tested = decoder->tested,
		.effect = flow_effect(decoder),
		.probeable = is_probeable(decoder),
	};

	if (step.effect) {
		if (step.effect != CODE_RETURN && count && operands[0].type == X86_OP_IMM)
			step.target = operands[0].imm;
		else if (count && operands[0].type == X86_OP_MEM && operands[0].mem.base == X86_REG_RIP)
			step.slot = variable_of(decoder, &operands[0].mem);
		return step;
	}
	for (size_t i = 0; i < count; i++) {
		if (operands[i].type != X86_OP_MEM)
			continue;
		step.effect = memory_effect(instruction->id, i == 0);
		step.target = variable_of(decoder, &operands[i].mem);
		step.width = operands[i].size;
		step.is_on_stack = operands[i].mem.base == X86_REG_RSP || operands[i].mem.base == X86_REG_RBP;
		step.tries_lock = tries_lock(instruction);
		step.stores_one = instruction->id == X86_INS_MOV && operands[1].type == X86_OP_IMM &&
		                  operands[1].imm == 1;
	}
	return step;
}

/* Where to resume after an instruction that capstone cannot decode. Its length is unknown, but a jump's
 * target is always the start of an instruction. */
static uint64_t next_boundary(const struct code_function *function, uint64_t after, uint64_t end)
{
	vec_foreach(step, &function->steps)
		if (step->effect & (CODE_JUMP | CODE_BRANCH) && step->target > after)
			end = MIN(end, step->target);
	return end;
}

static void decode(struct step_decoder *decoder, const uint8_t *bytes, struct code_range range,
                   struct arena *arena, struct code_function *function)
{
	memset(decoder->pointers, 0, sizeof(decoder->pointers));
	for (uint64_t address = range.start; address < range.end;) {
		const uint8_t *cursor = bytes + (address - range.start);
		size_t left = range.end - address;

		if (cs_disasm_iter(decoder->handle, &cursor, &left, &address, decoder->instruction)) {
			const struct code_step *step = vec_push(arena, &function->steps, describe(decoder));

			track_pointers(decoder, step);
			track_tests(decoder, step);
		} else {
			address = next_boundary(function, address, range.end);
		}
	}
}

const struct step_decoder_ops x86_64_step_decoder = {open_decoder, close_decoder, decode};
