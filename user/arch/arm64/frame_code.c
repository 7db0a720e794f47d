/* What arm64 instructions say about a stack frame. */
#include "arch/arm64/arm64.h"
#include "arch/arm64/instruction.h"

enum {
	LONGEST_ENTRY = 32 /* instructions */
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

/* Call frame information counts from the frame pointer only in a function whose frame varies in size. */
static int64_t frame_size(unused const struct code_image *image, unused struct code_range function,
                          unused uint64_t address)
{
	return -1;
}

const struct frame_code_ops arm64_frame_code = {call_before, is_entry, frame_size};
