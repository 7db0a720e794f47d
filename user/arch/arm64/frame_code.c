/* What arm64 instructions say about a stack frame. */
#include "arch/arm64/arm64.h"
#include "arch/arm64/instruction.h"

enum {
	LONGEST_ENTRY = 32 /* instructions */
};

/* Returns how many instructions it read. */
static size_t read_instructions(const struct code_image *image, uint64_t address, uint32_t *words,
                                size_t count)
{
	if (address % INSTRUCTION_SIZE)
		return 0;
	return image->read(image->file, address, words, count * INSTRUCTION_SIZE) / INSTRUCTION_SIZE;
}

/* The GOT slot that `adrp xN; ldr xM, [xN, #offset]` loads, or 0. */
static uint64_t slot_of(const struct code_image *image, const uint32_t *words, uint64_t address)
{
	uint64_t slot = relative_address(words[0], address) + bits(words[1], 10, 12) * sizeof(uint64_t);

	if (!is_adrp(words[0]) || !matches(words[1], 0xffc00000, 0xf9400000) ||
	    bits(words[1], 5, 5) != bits(words[0], 0, 5))
		return 0;
	return image->is_got_slot(image->file, slot) ? slot : 0;
}

/* An entry of the PLT loads x17 from its slot and jumps there. Before that may come a bti. */
static uint64_t plt_slot(const struct code_image *image, uint64_t address)
{
	uint32_t words[3] = {};
	size_t first = read_instructions(image, address, words, ARRAY_SIZE(words)) && is_hint(words[0]);

	return bits(words[first + 1], 0, 5) == 17
	               ? slot_of(image, words + first, address + first * INSTRUCTION_SIZE)
	               : 0;
}

static struct call_site call_before(const struct code_image *image, uint64_t return_address)
{
	uint64_t address = return_address - INSTRUCTION_SIZE;
	struct code_step call;
	uint32_t word = 0;

	read_instructions(image, address, &word, 1);
	call = flow_of(word, address);
	if (call.effect != CODE_CALL)
		return (struct call_site){};
	return (struct call_site){true, call.target, call.target ? plt_slot(image, call.target) : 0};
}

static bool is_entry(const struct code_image *image, uint64_t return_address)
{
	uint64_t entry = image->entry_point, count = (return_address - entry) / INSTRUCTION_SIZE;
	uint32_t words[LONGEST_ENTRY];
	enum code_effect effect = CODE_OTHER;

	if (!entry || count > LONGEST_ENTRY || read_instructions(image, entry, words, count) != count)
		return false;
	for (size_t i = 0; i < count && (effect == CODE_OTHER || effect == CODE_CALL); i++)
		effect = flow_of(words[i], 0).effect;
	return effect == CODE_CALL;
}

/* Call frame information counts from the frame pointer only in a function whose frame varies in size. */
static int64_t frame_size(unused const struct code_image *image, unused struct code_range function,
                          unused uint64_t address)
{
	return -1;
}

const struct frame_code_ops arm64_frame_code = {call_before, is_entry, frame_size};
