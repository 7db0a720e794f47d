#include "arch/arm64/pointers.h"

/* In code that no direct jump leads to, such as the cases of a switch. It yields to any other value. */
#define VALUE_UNSET (UINT64_MAX - 2)

/* One for each instruction. */
struct pointers {
	uint64_t values[ZERO_REGISTER + 1];
	bool is_reached;
	bool is_queued;
	struct pointers *next_queued;
};

/* add or sub of a constant, to a whole register and without setting the flags. */
static bool adds_constant(uint32_t word)
{
	return matches(word, 0xbf800000, 0x91000000);
}

/* What the instruction puts in its first register. */
static uint64_t result_of(uint32_t word, uint64_t address, const uint64_t *values)
{
	uint64_t base = values[bits(word, 5, 5)], constant = bits(word, 10, 12) << 12 * bits(word, 22, 1);

	if (is_relative_address(word))
		return arm64_relative_address(word, address);
	if (adds_constant(word) && value_is_address(base))
		return bits(word, 30, 1) ? base - constant : base + constant;
	if (matches(word, 0xffe0ffe0, 0xaa0003e0) && values[bits(word, 16, 5)] != VALUE_UNSET) /* mov */
		return values[bits(word, 16, 5)];
	if (matches(word, 0x7fffffe0, 0x52800020) || matches(word, 0xffffffe0, 0x320003e0)) /* both mov #1 */
		return VALUE_ONE;
	return VALUE_UNKNOWN;
}

/* A register can change only from unset to a value to unknown, so an instruction is queued a bounded number
 * of times. */
static void arrive(struct pointers *at, const uint64_t *values, struct pointers **queue)
{
	bool has_changed = !at->is_reached;

	for (size_t i = 0; i < ARRAY_SIZE(at->values); i++) {
		uint64_t old = at->is_reached ? at->values[i] : VALUE_UNSET;

		at->values[i] = old == VALUE_UNSET                             ? values[i]
		                : values[i] == VALUE_UNSET || values[i] == old ? old
		                                                               : VALUE_UNKNOWN;
		has_changed |= at->values[i] != old;
	}
	at->is_reached = true;
	if (has_changed && !at->is_queued) {
		at->is_queued = true;
		at->next_queued = *queue;
		*queue = at;
	}
}

static void pass_on(const struct function_code *code, struct pointers *pointers, size_t index,
                    struct pointers **queue)
{
	uint32_t word = code->words[index], written = arm64_written_registers(word);
	struct code_step flow = arm64_flow(word, code->start + index * INSTRUCTION_SIZE);
	uint64_t values[ARRAY_SIZE(pointers->values)],
		target = (flow.target - code->start) / INSTRUCTION_SIZE;
	uint64_t result = result_of(word, flow.address, pointers[index].values);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = written >> i & 1 ? result : pointers[index].values[i];
	if (flow.effect & (CODE_JUMP | CODE_BRANCH) && flow.target && target < code->count)
		arrive(&pointers[target], values, queue);
	if (!(flow.effect & (CODE_JUMP | CODE_RETURN)) && index + 1 < code->count)
		arrive(&pointers[index + 1], values, queue);
}

struct pointers *pointers_trace(const struct function_code *code)
{
	struct pointers *pointers = must(calloc(code->count + 1, sizeof(*pointers))), *queue = NULL;
	uint64_t first[ARRAY_SIZE(pointers->values)];

	for (size_t start = 0; start < code->count; start++) {
		if (pointers[start].is_reached)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(first); i++)
			first[i] = start ? VALUE_UNSET : VALUE_UNKNOWN;
		arrive(&pointers[start], first, &queue);
		while (queue) {
			struct pointers *next = queue;

			queue = next->next_queued;
			next->is_queued = false;
			pass_on(code, pointers, next - pointers, &queue);
		}
	}
	return pointers;
}

uint64_t pointers_value(const struct pointers *pointers, size_t index, int number)
{
	return pointers[index].values[number];
}

uint64_t pointers_formed(const struct pointers *pointers, const struct function_code *code, size_t index)
{
	uint32_t word = code->words[index];
	uint64_t result = result_of(word, code->start + index * INSTRUCTION_SIZE, pointers[index].values);
	bool is_adr = is_relative_address(word) && !(word >> 31);

	return (is_adr || adds_constant(word)) && value_is_address(result) ? result : 0;
}
