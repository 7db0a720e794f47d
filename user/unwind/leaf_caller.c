/* /proc does not show the link register, and on arm64 most waits are in a *leaf*: a function that calls no
 * other, and so never saves its return address. The leaf's caller has saved its own, though, and the call
 * before that address names it. So this searches the stack for a return address whose callee calls the leaf,
 * and accepts it if unwinding from that call arrives at the same address. A caller that was itself called
 * through a pointer cannot be found. */
#include "unwind/walk.h"

enum {
	LARGEST_FRAME = 2048,
	MOST_PARTS = 8,
	MOST_CALLS = 32,
	MOST_DECODED = 256 /* functions, in one process */
};

/* Adds the entries of the functions that this one jumps to, and the return addresses of its calls to the
 * leaf. */
static void scan_function(struct unwinder *unwinder, uint64_t entry, uint64_t leaf, address_vec *parts,
                          address_vec *calls)
{
	cleanup(arena_free) struct arena scratch = {};
	const struct place *place = walk_place_at(unwinder, entry, false);
	struct code_function code = {};

	if (place && place->module)
		module_decode(place->module, module_function_at(place->module, place->frame.offset), &scratch,
		              &code);
	vec_foreach(step, &code.steps) {
		uint64_t target =
			step->effect & CODE_FLOW
				? walk_call_target(unwinder, place,
		                                   (struct call_site){true, step->target, step->slot})
				: 0;

		if (step->effect == CODE_CALL && target == leaf && calls->count < MOST_CALLS)
			vec_push(&unwinder->arena, calls, step->address + step->length + place->bias);
		else if (step->effect == CODE_JUMP && target && parts && parts->count < MOST_PARTS &&
		         (step->target < code.steps.items->address ||
		          step->target > code.steps.items[code.steps.count - 1].address))
			vec_push(&unwinder->arena, parts, target);
	}
}

/* The return addresses of the calls to the leaf, in a function and in those that it tail-calls. */
static const address_vec *calls_to(struct unwinder *unwinder, uint64_t entry, uint64_t leaf)
{
	const uint64_t key[] = {entry, leaf};
	address_vec *calls = table_get(&unwinder->calls, key, sizeof(key)), parts = {};

	if (calls || unwinder->calls.count == MOST_DECODED)
		return calls;
	calls = arena_new(&unwinder->arena, address_vec);
	scan_function(unwinder, entry, leaf, &parts, calls);
	vec_foreach(part, &parts)
		scan_function(unwinder, *part, leaf, NULL, calls);
	table_set(&unwinder->arena, &unwinder->calls, key, sizeof(key), calls);
	return calls;
}

static bool step_from(struct stack_memory *memory, struct registers *registers)
{
	int ip = memory->unwinder->target->backend->arch->instruction_pointer;
	const struct place *place = walk_place_at(memory->unwinder, registers->value[ip], true);

	return place && place->site && walk_step(place, memory, registers);
}

/* Frames of different sizes can keep the return address at the same offset. A wrong size shows one frame on.
 */
static bool leads_on(struct stack_memory *memory, struct registers registers)
{
	int ip = memory->unwinder->target->backend->arch->instruction_pointer;
	const struct place *place = walk_place_at(memory->unwinder, registers.value[ip], true);

	if (place->site->rule.kind != CFI_CALLED)
		return true;
	place = step_from(memory, &registers) ? walk_place_at(memory->unwinder, registers.value[ip], true)
	                                      : NULL;
	return place && (!place->site || place->site->call.found || place->frame.signal);
}

/* Sets the instruction pointer to a call that agrees with `outer`, the caller's own return address. Returns
 * how many agree, or 0 if they leave the stack pointer in doubt. */
static int match_calls(struct stack_memory *memory, const address_vec *calls, uint64_t outer,
                       struct registers *registers)
{
	const struct arch *arch = memory->unwinder->target->backend->arch;
	uint64_t outer_sp = 0;
	int count = 0;

	vec_foreach(call, calls) {
		struct registers trial = *registers;

		trial.value[arch->instruction_pointer] = *call;
		if (!step_from(memory, &trial) || trial.value[arch->instruction_pointer] != outer ||
		    !leads_on(memory, trial))
			continue;
		if (count++ && trial.value[arch->stack_pointer] != outer_sp)
			return 0;
		outer_sp = trial.value[arch->stack_pointer];
		registers->value[arch->instruction_pointer] = *call;
	}
	return count;
}

bool leaf_caller_find(const struct place *leaf, struct stack_memory *memory, struct registers *registers,
                      const struct place **ret_caller)
{
	struct unwinder *unwinder = memory->unwinder;
	const struct arch *arch = leaf->module->arch;
	uint64_t start = module_function_at(leaf->module, leaf->frame.offset).start, word;

	/* Any return address serves to find the caller's other registers. */
	registers->value[arch->link_register] = registers->value[arch->instruction_pointer];
	registers->known |= 1ULL << arch->link_register;
	if (!start || !walk_step(leaf, memory, registers))
		return false;
	for (uint64_t offset = sizeof(word);
	     offset < LARGEST_FRAME &&
	     walk_read_word(memory, registers->value[arch->stack_pointer] + offset, &word);
	     offset += 2 * sizeof(word)) {
		uint64_t address = target_strip_signature(unwinder->target, word);
		const struct place *outer = walk_place_at(unwinder, address, true);
		uint64_t entry =
			outer && outer->site ? walk_call_target(unwinder, outer, outer->site->call) : 0;
		const address_vec *calls = entry ? calls_to(unwinder, entry, start + leaf->bias) : NULL;
		int count = calls ? match_calls(memory, calls, address, registers) : 0;

		if (count) {
			*ret_caller = count > 1 ? walk_place_at(unwinder, entry, false) : NULL;
			return true;
		}
	}
	return false;
}
