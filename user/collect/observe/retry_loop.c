#include "collect/observe/retry_loop.h"

#include "collect/collect.h"

enum {
	LONGEST_INSTRUCTION = 16,
	LONGEST_PATH = 96,
	MOST_STEPS = 1024,
	LONGEST_STUB = 3, /* of the PLT */
	/* Code that was built without optimisation moves a try's result around before it branches on it. */
	FARTHEST_TEST = 12
};

/* One way through the code, from the address in question. */
struct path {
	uint64_t address;
	int length;
	int since_try; /* steps since the try, until its result is tested; else 0 */
	int tries;
	int calls;
	bool does_more; /* than a retry loop would */
};

static size_t read_code(const void *file, uint64_t address, void *buffer, size_t size)
{
	struct target *target = (struct target *)file;
	const struct mapping *mapping = mapping_find(&target->mappings, address);

	if (!mapping || !mapping->executable)
		return 0;
	size = MIN(size, mapping->end - address);
	return target_read(target, address, buffer, size) < 0 ? 0 : size;
}

int loop_reader_open(struct process_reader *process, struct loop_reader *ret)
{
	*ret = (struct loop_reader){.process = process};
	return process->target.backend->arch->step_decoder->open(
		&(struct code_image){&process->target, .read = read_code}, &ret->decoder);
}

void loop_reader_close(struct loop_reader *reader)
{
	if (reader->decoder)
		reader->process->target.backend->arch->step_decoder->close(reader->decoder);
}

/* NULL if it cannot be read or decoded. */
static const struct code_step *step_at(struct loop_reader *reader, uint64_t address)
{
	struct target *target = &reader->process->target;
	struct code_step *step = table_get_number(&reader->steps, address);
	struct code_function code = {};
	uint8_t bytes[LONGEST_INSTRUCTION];
	size_t size = step ? 0 : read_code(target, address, bytes, sizeof(bytes));

	if (!size)
		return step;
	target->backend->arch->step_decoder->decode(reader->decoder, bytes,
	                                            (struct code_range){address, address + size},
	                                            &reader->process->arena, &code);
	step = code.steps.count ? code.steps.items : NULL;
	table_set_number(&reader->process->arena, &reader->steps, address, step);
	return step;
}

/* Where a call leads, past the PLT; or 0. */
static uint64_t callee_of(struct loop_reader *reader, const struct code_step *call)
{
	const struct code_step *step = call->slot ? call : step_at(reader, call->target);
	uint64_t target = call->target;

	for (int i = 0; step && !step->effect && i < LONGEST_STUB; i++)
		step = step_at(reader, step->address + step->length);
	if (step && step->slot && (step == call || step->effect == CODE_JUMP) &&
	    target_read(&reader->process->target, step->slot, &target, sizeof(target)) < 0)
		return 0;
	return target;
}

static bool calls_a_try(struct loop_reader *reader, const struct code_step *call)
{
	static const char *const words[] = {"trylock",   "try_lock",  "test_and_set",     "::exchange",
	                                    "trywrlock", "tryrdlock", "compare_exchange", "compareandswap"};
	int ip = reader->process->target.backend->arch->instruction_pointer;
	struct registers registers = {.known = 1ULL << ip};
	struct stack stack;

	registers.value[ip] = callee_of(reader, call);
	stack = unwinder_unwind(reader->process->unwinder, &registers, &reader->process->arena);
	for (size_t i = 0; stack.frames.count && i < ARRAY_SIZE(words); i++)
		if (strcasestr(stack.frames.items->function ?: "", words[i]))
			return true;
	return false;
}

static void take_step(struct loop_reader *reader, const struct code_step *step, struct path *path)
{
	bool is_try = step->tries_lock || (step->effect == CODE_CALL && calls_a_try(reader, step));

	path->length++;
	path->address = step->effect == CODE_JUMP ? step->target : step->address + step->length;
	if (is_try) {
		path->tries++;
		path->since_try = 1;
		return;
	}
	if (step->effect == CODE_CALL)
		path->does_more |= ++path->calls > 1 || path->since_try;
	path->does_more |=
		(step->effect & CODE_WRITE && !step->is_on_stack) || path->since_try > FARTHEST_TEST;
	path->since_try = step->effect == CODE_BRANCH || !path->since_try ? 0 : path->since_try + 1;
}

bool retry_loop_holds(struct loop_reader *reader, uint64_t address, bool strictly)
{
	cleanup(arena_free) struct arena arena = {};
	VEC(struct path) paths = {};
	struct table seen = {};
	bool is_found = false;

	vec_push(&arena, &paths, (struct path){.address = address});
	for (size_t i = 0; i < paths.count && i < MOST_STEPS; i++) {
		struct path path = paths.items[i];
		const uint64_t key[] = {path.address, path.tries, MIN(path.calls, 2), path.does_more};
		const struct code_step *step;

		if (path.length && path.address == address) {
			if (strictly && path.tries && path.does_more)
				return false;
			is_found |= path.tries && !path.does_more;
			continue;
		}
		step = path.length < LONGEST_PATH && !table_get(&seen, key, sizeof(key))
		               ? step_at(reader, path.address)
		               : NULL;
		if (!step || step->effect == CODE_RETURN)
			continue;
		table_set(&arena, &seen, key, sizeof(key), &seen);
		take_step(reader, step, &path);
		if (path.tries > 1)
			continue;
		vec_push(&arena, &paths, path);
		if (step->effect == CODE_BRANCH)
			vec_push(&arena, &paths, path)->address = step->target;
	}
	return is_found;
}
