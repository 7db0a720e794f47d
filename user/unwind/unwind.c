#include "unwind/unwind.h"

#include "base/text.h"
#include "elf/demangle.h"
#include "unwind/variables.h"
#include "unwind/walk.h"

enum {
	MOST_FRAMES = 64,
	MOST_PAGE_READS = 3 * MOST_FRAMES,
	MOST_IMAGES = 256,

	/* How many mappings may lie between a file's code and its last variable: read-only data,
	 * gaps, data and bss. */
	MAPPINGS_PER_FILE = 16,
};

struct unwinder *unwinder_new(struct target *target, bool skip_runtime_sources)
{
	struct unwinder *unwinder = must(calloc(1, sizeof(*unwinder)));

	unwinder->target = target;
	unwinder->skip_runtime_sources = skip_runtime_sources;
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	vec_foreach(image, &unwinder->images)
		if (image->module)
			module_put(image->module);
	arena_free(&unwinder->precedent.arena);
	arena_free(&unwinder->arena);
	free(unwinder);
}

int unwinder_last_error(const struct unwinder *unwinder)
{
	return unwinder->last_error;
}

/* Records an error. Unmapped memory, a process that has ended and a mapped device do not count as errors. */
static int note_result(struct unwinder *unwinder, int result)
{
	if (result < 0 && result != -EFAULT && result != -ESRCH && result != -EBADFD)
		unwinder->last_error = result;
	return result;
}

static struct image image_of(struct unwinder *unwinder, const struct mapping *mapping)
{
	struct image image = {.mapping = mapping};

	vec_foreach(known, &unwinder->images)
		if (known->mapping == mapping)
			return *known;
	if (!mapping->executable || !mapping->path[0] || unwinder->images.count == MOST_IMAGES)
		return image;
	note_result(unwinder, module_get(unwinder->target, mapping, &image.module));
	if (image.module && !module_bias(image.module, mapping, &image.bias))
		module_put(take(image.module));
	return *vec_push(&unwinder->arena, &unwinder->images, image);
}

struct place *walk_place_at(struct unwinder *unwinder, uint64_t address, bool returns_here)
{
	const uint64_t key[] = {address, returns_here};
	struct place *place = table_get(&unwinder->places, key, sizeof(key));
	const struct mapping *mapping;
	struct image image;

	if (place)
		return place;
	mapping = mapping_find(&unwinder->target->mappings, address - returns_here);
	if (!mapping || !mapping->executable)
		return NULL;
	image = image_of(unwinder, mapping);
	place = arena_new(&unwinder->arena, struct place);
	place->frame.offset = address - returns_here;
	if (image.module) {
		place->module = image.module;
		place->bias = image.bias;
		place->site = site_get(image.module, address - image.bias, returns_here);
		place->frame = (struct frame){.module = mapping->path,
		                              .build_id = image.module->build_id,
		                              .offset = place->site->rule.address,
		                              .function = place->site->function.name,
		                              .signal = place->site->rule.kind == CFI_SIGNAL};
	} else if (mapping->inode) {
		/* Without the module, use the file offset, which in most files equals the address. */
		place->frame.module = mapping->path;
		place->frame.offset += mapping->offset - mapping->start;
	}
	table_set(&unwinder->arena, &unwinder->places, key, sizeof(key), place);
	return place;
}

uint64_t walk_call_target(struct unwinder *unwinder, const struct place *place, struct call_site call)
{
	uint64_t target = call.target ? call.target + place->bias : 0;

	if (call.slot && note_result(unwinder, target_read(unwinder->target, call.slot + place->bias, &target,
	                                                   sizeof(target))) < 0)
		return 0;
	return target;
}

/* The named function that the call before this return address went to, or NULL. */
static const struct place *callee_of(struct unwinder *unwinder, struct place *place)
{
	const struct place *callee;

	if (!place->site || place->sought_callee)
		return place->callee;
	place->sought_callee = true;
	callee = walk_place_at(unwinder, walk_call_target(unwinder, place, place->site->call), false);
	if (callee && callee->frame.function && callee->site->function.start == callee->frame.offset)
		place->callee = callee;
	return place->callee;
}

bool walk_read_word(void *context, uint64_t address, uint64_t *ret)
{
	const struct stack_memory *memory = context;
	const struct stack_capture *capture = memory->capture;
	struct precedent *precedent = &memory->unwinder->precedent;
	struct target *target = memory->unwinder->target;
	uint64_t top = capture ? capture->registers.value[target->backend->arch->stack_pointer] : 0;

	/* The thread has run on since the capture, so the rest of its stack must not be read. */
	if (capture && mapping_find(&target->mappings, address) == mapping_find(&target->mappings, top)) {
		if (address - top >= capture->size || capture->size - (address - top) < sizeof(*ret))
			return false;
		memcpy(ret, (const char *)capture->bytes + (address - top), sizeof(*ret));
		return true;
	}
	if (target->pages.misses - memory->misses_before >= MOST_PAGE_READS ||
	    note_result(memory->unwinder, target_read_ahead(target, address, ret, sizeof(*ret))) < 0)
		return false;
	if (!capture)
		vec_push(&precedent->arena, &precedent->words, (struct stack_word){address, *ret});
	return true;
}

/* An undefined return address is not enough: coroutines end their stacks that way too, but their thread has
 * other frames elsewhere. Nor is it required: the entry point has no call frame information before glibc
 * 2.16, and still has none in the dynamic loader. */
static bool is_outermost(const struct place *place)
{
	enum cfi_kind kind = place->site->rule.kind;

	if (place->site->entry)
		return kind == CFI_OUTERMOST || kind == CFI_NONE || text_is(place->frame.function, "_start");
	return kind == CFI_OUTERMOST &&
	       (module_is_libc(place->frame.module) ||
	        text_in(place->frame.function, "_start", "clone", "__clone", "clone3", "__clone3"));
}

static bool is_same_function(const struct place *left, const struct place *right)
{
	return left->module == right->module && left->frame.function &&
	       (left->site->function.start == right->site->function.start ||
	        text_is(left->frame.function, right->frame.function));
}

static bool add_frame(struct arena *arena, struct stack *stack, const struct place *place, bool tail_call)
{
	struct frame frame = place->frame;

	if (stack->frames.count == MOST_FRAMES)
		return false;
	frame.tail_call = tail_call;
	vec_push(arena, &stack->frames, frame);
	return true;
}

bool walk_step(const struct place *place, struct stack_memory *memory, struct registers *registers)
{
	const struct arch *arch = place->module->arch;
	const struct cfi_rule *rule = &place->site->rule;
	uint64_t callees_sp = registers->value[arch->stack_pointer],
		 *ip = &registers->value[arch->instruction_pointer];

	site_recover_frame_pointer(place->module, place->site, registers);
	if (!cfi_step(place->module->cfi, arch, rule, (struct cfi_memory){walk_read_word, memory}, registers))
		return false;
	/* A handler may have a stack of its own, so only there may the stack pointer go down. */
	if (rule->kind == CFI_SIGNAL)
		return true;
	*ip = target_strip_signature(memory->unwinder->target, *ip);
	/* The call has overwritten what the caller had there. */
	if (arch->link_register >= 0)
		registers->known &= ~(1ULL << arch->link_register);
	return registers->value[arch->stack_pointer] >= callees_sp;
}

/* Returns whether it reached the outermost frame. */
static bool walk(struct stack_memory *memory, struct registers registers, struct arena *arena,
                 struct stack *stack)
{
	struct unwinder *unwinder = memory->unwinder;
	const struct arch *arch = unwinder->target->backend->arch;
	const struct place *inner = NULL, *inferred = NULL;

	for (;;) {
		uint64_t ip = registers.value[arch->instruction_pointer];
		bool called = inner && inner->site->rule.kind == CFI_CALLED;
		bool interrupted = !inner || inner->frame.signal;
		struct place *place = walk_place_at(unwinder, ip, !interrupted);
		const struct place *callee;

		/* Stop at a return address that follows no call instruction: wrong call frame information
		 * could otherwise lead on through the stale frames of older calls. */
		if (!place || (called && place->site && !place->site->call.found && !place->frame.signal))
			return false;
		callee = called ? callee_of(unwinder, place) : NULL;
		if (callee && !is_same_function(inner, callee))
			add_frame(arena, stack, callee, true);
		if (!add_frame(arena, stack, inferred ?: place, inferred) || !place->site)
			return false;
		if (is_outermost(place))
			return true;
		inner = take(inferred) ?: place;
		if (interrupted && place->site->rule.is_leaf &&
		                    !register_is_known(&registers, arch->link_register)
		            ? !leaf_caller_find(place, memory, &registers, &inferred)
		            : !walk_step(place, memory, &registers))
			return false;
		if (place->frame.signal && memory->interrupted) {
			*memory->interrupted = registers;
			return false;
		}
	}
}

/* `shown`, if given, replaces the innermost frame. */
static struct stack unwind(struct unwinder *unwinder, const struct registers *registers,
                           const struct stack_capture *capture, const struct place *shown,
                           struct arena *arena)
{
	cleanup(arena_free) struct arena scratch = {};
	struct stack_memory memory = {unwinder, capture, .misses_before = unwinder->target->pages.misses};
	struct stack stack = {};

	if (register_is_known(registers, unwinder->target->backend->arch->instruction_pointer))
		stack.complete = walk(&memory, *registers, &scratch, &stack);
	if (shown && stack.frames.count)
		stack.frames.items[0] = shown->frame;
	return stack_copy(arena, &stack);
}

struct stack unwinder_unwind(struct unwinder *unwinder, const struct registers *registers,
                             struct arena *arena)
{
	struct precedent *precedent = &unwinder->precedent;

	if (!precedent_holds(precedent, unwinder->target, registers)) {
		precedent_begin(precedent, registers);
		precedent->stack = unwind(unwinder, registers, NULL, NULL, &precedent->arena);
	}
	return stack_copy(arena, &precedent->stack);
}

struct stack unwinder_unwind_capture(struct unwinder *unwinder, const struct stack_capture *capture,
                                     struct arena *arena)
{
	return unwind(unwinder, &capture->registers, capture,
	              walk_place_at(unwinder, capture->shown_address, false), arena);
}

bool unwinder_leave_handler(struct unwinder *unwinder, struct registers *registers)
{
	cleanup(arena_free) struct arena scratch = {};
	struct registers interrupted = {};
	struct stack_memory memory = {unwinder, NULL, unwinder->target->pages.misses, &interrupted};

	walk(&memory, *registers, &scratch, &(struct stack){});
	*registers = interrupted;
	return interrupted.known;
}

/* Finds the module by path and build id, since the frame may come from an earlier
 * unwinder of this process. */
static struct image image_of_frame(struct unwinder *unwinder, const struct frame *frame)
{
	vec_foreach(mapping, &unwinder->target->mappings) {
		struct image image;

		if (!mapping->executable || !text_is(frame->module, mapping->path))
			continue;
		image = image_of(unwinder, mapping);
		if (image.module && (!frame->build_id || text_is(image.module->build_id, frame->build_id)))
			return image;
	}
	return (struct image){};
}

void unwinder_add_sources(struct unwinder *unwinder, struct stack *stack, struct arena *arena)
{
	vec_foreach(frame, &stack->frames) {
		struct module *module;

		/* A tail call's frame has no line: where the jump left its function is not known. */
		if (frame->file || frame->tail_call || frame->signal ||
		    (unwinder->skip_runtime_sources && module_is_c_runtime(frame->module)))
			continue;
		module = image_of_frame(unwinder, frame).module;
		if (module)
			frame->file =
				arena_strdup(arena, module_find_line(module, frame->offset, &frame->line));
	}
}

address_vec unwinder_list_variables(struct unwinder *unwinder, const struct stack *stack, struct arena *arena)
{
	address_vec variables = {};

	vec_foreach(frame, &stack->frames) {
		struct image image = image_of_frame(unwinder, frame);
		address_vec named = {};

		if (!image.module || module_is_c_runtime(frame->module))
			continue;
		variables_list(image.module, frame->offset, arena, &named);
		vec_foreach(address, &named) {
			const struct mapping *mapping =
				mapping_find(&unwinder->target->mappings, *address + image.bias);

			if (mapping && mapping->writable)
				vec_push(arena, &variables, *address + image.bias);
		}
	}
	return variables;
}

/* Finds the code mapping of the file that a variable belongs to. A file's variables follow its code, and
 * those that start as zero may lie in anonymous memory. */
static const struct mapping *code_before(const mapping_vec *mappings, uint64_t address)
{
	const struct mapping *mapping = mapping_find(mappings, address);

	for (ptrdiff_t i = 0; mapping && i < MAPPINGS_PER_FILE && i <= mapping - mappings->items; i++)
		if (mapping[-i].executable && mapping[-i].inode)
			return &mapping[-i];
	return NULL;
}

/* The symbol's start is an address in the process. */
static struct symbol variable_at(struct unwinder *unwinder, uint64_t address, struct arena *arena)
{
	const struct mapping *code = code_before(&unwinder->target->mappings, address);
	struct image image = code ? image_of(unwinder, code) : (struct image){};
	struct symbol variable = {};

	if (image.module)
		variable = symbols_find(&image.module->symbols, address - image.bias, STT_OBJECT, arena);
	variable.start += image.bias;
	return variable;
}

uint64_t unwinder_find_variable(struct unwinder *unwinder, uint64_t address)
{
	struct symbol variable = variable_at(unwinder, address, &unwinder->arena);

	return variable.name ? variable.start : 0;
}

const char *unwinder_name_variable(struct unwinder *unwinder, uint64_t address, struct arena *arena)
{
	struct symbol variable = variable_at(unwinder, address, arena);

	variable.name = demangle(arena, variable.name);
	if (!variable.name || address == variable.start)
		return variable.name;
	return arena_printf(arena, "%s+%#" PRIx64, variable.name, address - variable.start);
}
