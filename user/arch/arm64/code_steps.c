/* arm64 instructions as steps. */
#include "arch/arm64/arm64.h"
#include "arch/arm64/instruction.h"

static int open_decoder(struct step_decoder **ret)
{
	*ret = NULL;
	return 0;
}

static void close_decoder(unused struct step_decoder *decoder)
{
}

static void decode(unused struct step_decoder *decoder, const uint8_t *bytes, struct code_range range,
                   struct arena *arena, struct code_function *function)
{
	for (uint64_t at = 0; at + INSTRUCTION_SIZE <= range.end - range.start; at += INSTRUCTION_SIZE) {
		uint32_t word;

		memcpy(&word, bytes + at, sizeof(word));
		vec_push(arena, &function->steps, flow_of(word, range.start + at));
	}
}

const struct step_decoder_ops arm64_step_decoder = {open_decoder, close_decoder, decode};
