/* What arm64 instructions say about a stack frame. */
#include "arch/arm64/arm64.h"
#include "arch/arm64/instruction.h"
#include "arch/arm64/registers.h"

enum {
	LONGEST_ENTRY = 32, /* instructions, as is the next */
	LONGEST_FUNCTION = 16 << 10,
	UNKNOWN_GROWTH = INT32_MAX
};

static struct call_site call_before(const struct code_image *image, uint64_t return_address)
{
	uint64_t address = return_address - INSTRUCTION_SIZE, slot;
	struct code_step call;
	uint32_t word = 0;

	arm64_read_instructions(image, address, &word, 1);
	call = arm64_flow(word, address);
	if (call.effect != CODE_CALL)
		return (struct call_site){};
	slot = call.target ? arm64_plt_slot(image, call.target) : 0;
	return (struct call_site){true, call.target, image->is_got_slot(image->file, slot) ? slot : 0};
}

static bool is_entry(const struct code_image *image, uint64_t return_address)
{
	uint64_t entry = image->entry_point, count = (return_address - entry) / INSTRUCTION_SIZE;
	uint32_t words[LONGEST_ENTRY];
	enum code_effect effect = CODE_OTHER;

	if (!entry || count > LONGEST_ENTRY || arm64_read_instructions(image, entry, words, count) != count)
		return false;
	for (size_t i = 0; i < count && (effect == CODE_OTHER || effect == CODE_CALL); i++)
		effect = arm64_flow(words[i], 0).effect;
	return effect == CODE_CALL;
}

/* Returns NULL unless all of it can be read. */
static uint32_t *read_function(const struct code_image *image, struct code_range function, size_t *ret_count)
{
	size_t count = (function.end - function.start) / INSTRUCTION_SIZE;
	cleanup(freep) uint32_t *words =
		count && count <= LONGEST_FUNCTION ? must(malloc(count * sizeof(*words))) : NULL;

	*ret_count = count;
	return words && arm64_read_instructions(image, function.start, words, count) == count ? take(words)
	                                                                                      : NULL;
}

static int64_t constant_of(uint32_t addition)
{
	return (int64_t)bits(addition, 10, 12) << 12 * bits(addition, 22, 1);
}

/* By how much the instruction lowers the stack pointer. */
static int64_t stack_growth(uint32_t word)
{
	struct memory_access access = arm64_access(word);

	if (matches(word, 0xbf8003ff, 0x910003ff)) /* add or sub sp, sp, #constant */
		return bits(word, 30, 1) ? constant_of(word) : -constant_of(word);
	if (access.effect && access.base == ARM64_SP && access.moves_base)
		return access.offset ? -access.offset
		                     : -1;         /* it pops, by an amount that does not matter here */
	if (matches(word, 0xbf8003ff, 0x910003bf)) /* the epilogue sets it from the frame pointer */
		return -1;
	/* The other instructions in which register 31 is sp: with a constant, an extended register, or SVE's
	 * length. */
	if (matches(word, 0x3f80001f, 0x1100001f) || matches(word, 0x3fe0001f, 0x0b20001f) ||
	    (matches(word, 0x1f80001f, 0x1200001f) && bits(word, 29, 2) != 3) ||
	    matches(word, 0xffa0f81f, 0x0420501f))
		return UNKNOWN_GROWTH;
	return 0;
}

/* The stack may grow only in the straight code after the frame pointer is set. So alloca() and arguments that
 * are pushed make the size unknown, and so does an address in an epilogue. */
static int64_t frame_size(const struct code_image *image, struct code_range function, uint64_t address)
{
	size_t count, at = (address - function.start) / INSTRUCTION_SIZE;
	cleanup(freep) uint32_t *words = read_function(image, function, &count);
	bool in_prologue = false, in_epilogue = false;
	int64_t size = -1;

	for (size_t i = 0; words && i < count; i++) {
		int64_t growth = stack_growth(words[i]);
		bool sets_frame_pointer = matches(words[i], 0xff8003ff, 0x910003fd);

		if (growth == UNKNOWN_GROWTH || (sets_frame_pointer && size >= 0) ||
		    (growth > 0 && size >= 0 && (!in_prologue || at <= i)) ||
		    (i == at && (size < 0 || in_epilogue)))
			return -1;
		if (sets_frame_pointer)
			size = constant_of(words[i]);
		else if (growth > 0 && size >= 0)
			size += growth;
		in_prologue |= sets_frame_pointer;
		in_epilogue |= growth < 0;
		if (arm64_flow(words[i], 0).effect)
			in_prologue = in_epilogue = false;
	}
	return size;
}

/* The code that calls rt_sigreturn is in the vDSO, or in musl. The kernel's frame is a siginfo_t and a
 * ucontext_t. */
static int saved_registers(const struct code_image *image, uint64_t address)
{
	const uint32_t mov_x8_rt_sigreturn = 0xd2801168;
	const int siginfo = 128, before_mcontext = 176, fault_address = 8;
	uint32_t words[2] = {};

	arm64_read_instructions(image, address, words, ARRAY_SIZE(words));
	return words[0] == mov_x8_rt_sigreturn && words[1] == SVC ? siginfo + before_mcontext + fault_address
	                                                          : 0;
}

/* The linker describes no PLT, and Linux does not describe its vDSO. */
static bool is_frameless(const struct code_image *image, struct code_range function, uint64_t address)
{
	size_t count;
	cleanup(freep) uint32_t *words = read_function(image, function, &count);
	bool has_frame = !words;

	for (size_t i = 0; words && i < count; i++)
		has_frame |= stack_growth(words[i]) || arm64_written_registers(words[i]) >> ARM64_LR & 1;
	for (uint64_t back = 0; has_frame && back < 4; back++) {
		uint64_t entry = address - back * INSTRUCTION_SIZE;
		uint32_t before = 0;

		/* The PLT's first entry pushes two registers, and then goes on like the others. */
		arm64_read_instructions(image, entry - INSTRUCTION_SIZE, &before, 1);
		has_frame = !arm64_plt_slot(image, entry) || stack_growth(before);
	}
	return !has_frame;
}

const struct frame_code_ops arm64_frame_code = {call_before, is_entry, frame_size, saved_registers,
                                                is_frameless};
