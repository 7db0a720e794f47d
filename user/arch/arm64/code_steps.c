/* arm64 instructions as steps. */
#include "arch/arm64/arm64.h"
#include "arch/arm64/pointers.h"
#include "arch/arm64/registers.h"
#include "base/table.h"

enum {
	LONGEST_EXCLUSIVE_LOOP = 6, /* instructions, from the load to the store */
	FARTHEST_LOAD = 16          /* before the test of its value */
};

struct step_decoder {
	struct code_image image;
};

/* A range of code that is being decoded. */
struct decoding {
	const struct code_image *image;
	struct function_code code;
	const struct pointers *pointers;
	struct code_step *steps; /* one for each instruction */
};

static int open_decoder(const struct code_image *image, struct step_decoder **ret)
{
	*ret = malloc(sizeof(**ret));
	if (!*ret)
		return -ENOMEM;
	(*ret)->image = *image;
	return 0;
}

static void close_decoder(struct step_decoder *decoder)
{
	free(decoder);
}

/* The kernel emulates a probed branch, and runs most other instructions from a copy. Between a load-exclusive
 * and its store a trap would make the store fail for ever. Of the system instructions, only those that
 * functions begin with are accepted here. */
static bool is_probeable(uint32_t word)
{
	const uint32_t nop = 0xd503201f, bti_c = 0xd503245f, paciasp = 0xd503233f, pacibsp = 0xd503237f;

	if (arm64_flow(word, 0).effect)
		return !matches(word, 0xfe000800, 0xd6000800); /* it authenticates its target */
	if (matches(word, 0x1c000000, 0x14000000))
		return word == nop || word == bti_c || word == paciasp || word == pacibsp;
	return bits(word, 27, 2) && !matches(word, 0x3f000000, 0x08000000);
}

/* A compiler that cannot count on Armv8.1 calls a function for each atomic operation, such as
 * __aarch64_cas4_acq. That tests a flag in x16, runs the one instruction, and returns. Stripped files do not
 * name it, so it is known by this shape. Returns that instruction, or 0. */
static uint32_t outlined_atomic(const struct code_image *image, uint64_t address)
{
	uint32_t words[6] = {};
	const uint32_t *at = words;

	arm64_read_instructions(image, address, words, ARRAY_SIZE(words));
	at += is_hint(words[0]);
	return matches(at[0], 0x9f00001f, 0x90000010) && matches(at[1], 0xffc003ff, 0x39400210) &&
	                       matches(at[2], 0xff00001f, 0x34000010) &&
	                       arm64_access(at[3]).effect & (CODE_TAKE | CODE_RELEASE) &&
	                       arm64_flow(at[4], 0).effect == CODE_RETURN
	               ? at[3]
	               : 0;
}

/* Without Armv8.1, an atomic operation is a loop from a load-exclusive to a store-exclusive. The load stands
 * for the whole: a compare-and-swap if a branch can skip the store. Returns the distance to the store, or 0.
 */
static size_t read_exclusive_loop(const struct decoding *decoding, uint64_t address,
                                  struct memory_access *load)
{
	uint32_t words[LONGEST_EXCLUSIVE_LOOP] = {};
	bool branches = false, computes = false;

	arm64_read_instructions(decoding->image, address, words, ARRAY_SIZE(words));
	for (size_t i = 1; i < ARRAY_SIZE(words); i++) {
		struct memory_access store = arm64_access(words[i]);

		if (store.is_exclusive && store.effect == CODE_STORE && store.base == load->base) {
			load->effect = branches ? CODE_TAKE : CODE_RELEASE;
			load->tries_lock = branches || !computes;
			return i;
		}
		branches |= arm64_flow(words[i], 0).effect == CODE_BRANCH;
		/* An orr sets a bit or moves the new value, and either may take a lock. */
		computes |= !matches(words[i], 0x77000000, 0x22000000) &&
		            !matches(words[i], 0x77800000, 0x32000000) &&
		            !matches(words[i], 0x7f800000, 0x52800000);
	}
	return 0;
}

static void describe_access(const struct decoding *decoding, size_t index, const struct memory_access *access)
{
	struct code_step *step = &decoding->steps[index];
	uint64_t base = pointers_value(decoding->pointers, index, access->base);

	step->effect = access->effect;
	step->target = value_is_address(base) && !access->has_index ? base + access->offset : 0;
	step->width = access->width;
	step->tries_lock = access->tries_lock;
	step->is_on_stack = !step->target && (access->base == ARM64_SP || access->base == ARM64_FP);
	step->stores_one = access->effect == CODE_STORE && access->value >= 0 &&
	                   pointers_value(decoding->pointers, index, access->value) == VALUE_ONE;
}

/* The variable whose value the register holds at this instruction, if straight code has loaded it; else 0. */
static uint64_t variable_in(const struct decoding *decoding, size_t index, int number)
{
	for (size_t i = index;
	     i-- > 0 && index - i < FARTHEST_LOAD && !(decoding->steps[i].effect & CODE_FLOW);)
		if (arm64_written_registers(decoding->code.words[i]) >> number & 1)
			return decoding->steps[i].effect == CODE_READ &&
			                       arm64_access(decoding->code.words[i]).value == number
			               ? decoding->steps[i].target
			               : 0;
	return 0;
}

static uint64_t variable_tested(const struct decoding *decoding, size_t index)
{
	uint32_t test = index ? decoding->code.words[index - 1] : 0;
	bool compares_with_zero =
		matches(test, 0xfffffc1f, 0x7100001f) || matches(test, 0xfffffc1f, 0x6b1f001f);

	if (!compares_with_zero || !matches(decoding->code.words[index], 0xff000000, 0x54000000))
		return 0;
	return variable_in(decoding, index - 1, (int)bits(test, 5, 5));
}

static void describe_flow(const struct decoding *decoding, size_t index)
{
	struct code_step *step = &decoding->steps[index];
	uint32_t atomic;

	if (step->effect == CODE_BRANCH)
		step->tested = variable_tested(decoding, index);
	if (step->effect == CODE_BRANCH || !step->target ||
	    step->target - decoding->code.start < decoding->code.count * INSTRUCTION_SIZE)
		return;
	atomic = step->effect == CODE_CALL ? outlined_atomic(decoding->image, step->target) : 0;
	if (atomic) {
		struct memory_access access = arm64_access(atomic);

		describe_access(decoding, index, &access);
	} else {
		step->slot = arm64_plt_slot(decoding->image, step->target);
	}
}

static void describe(const struct decoding *decoding, size_t index)
{
	struct code_step *step = &decoding->steps[index];
	struct memory_access access = arm64_access(decoding->code.words[index]);

	if (step->effect) {
		describe_flow(decoding, index);
	} else if (access.is_exclusive && access.effect == CODE_READ) {
		size_t length = read_exclusive_loop(decoding, step->address, &access);

		for (size_t i = index; i <= index + length && i < decoding->code.count; i++)
			decoding->steps[i].probeable = false;
		describe_access(decoding, index, &access);
	} else if (access.effect && !access.is_exclusive) {
		describe_access(decoding, index, &access);
	} else if ((step->target = pointers_formed(decoding->pointers, &decoding->code, index))) {
		step->effect = CODE_POINT;
		step->may_be_anchor = true;
	}
}

/* An address that is compared with another pointer is that of a variable itself. */
static void rule_out_anchors(const struct decoding *decoding)
{
	cleanup(arena_free) struct arena arena = {};
	struct table compared = {};

	for (size_t i = 0; i < decoding->code.count; i++) {
		uint32_t word = decoding->code.words[i];

		for (int field = 5; field <= 16 && matches(word, 0xffe0fc1f, 0xeb00001f); field += 11)
			table_set_number(&arena, &compared,
			                 pointers_value(decoding->pointers, i, (int)bits(word, field, 5)),
			                 &compared);
	}
	for (size_t i = 0; i < decoding->code.count; i++)
		if (decoding->steps[i].may_be_anchor &&
		    table_get_number(&compared, decoding->steps[i].target))
			decoding->steps[i].may_be_anchor = false;
}

static void decode(struct step_decoder *decoder, const uint8_t *bytes, struct code_range range,
                   struct arena *arena, struct code_function *function)
{
	size_t count = range.start % INSTRUCTION_SIZE ? 0 : (range.end - range.start) / INSTRUCTION_SIZE;
	cleanup(freep) uint32_t *words = must(calloc(count + 1, sizeof(*words)));
	struct decoding decoding = {&decoder->image, .code = {range.start, words, count}};
	cleanup(freep) struct pointers *pointers = NULL;

	if (!count)
		return;
	memcpy(words, bytes, count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		vec_push(arena, &function->steps, arm64_flow(words[i], range.start + i * INSTRUCTION_SIZE))
			->probeable = is_probeable(words[i]);
	decoding.steps = function->steps.items + function->steps.count - count;
	decoding.pointers = pointers = pointers_trace(&decoding.code);
	for (size_t i = 0; i < count; i++)
		describe(&decoding, i);
	rule_out_anchors(&decoding);
}

const struct step_decoder_ops arm64_step_decoder = {open_decoder, close_decoder, decode};
