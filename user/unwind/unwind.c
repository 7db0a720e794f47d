#include "unwind/unwind.h"

#include <sys/user.h>

#include "base/text.h"
#include "elf/demangle.h"
#include "unwind/site.h"

enum {
	MOST_FRAMES = 64,
	MOST_READS = 3 * MOST_FRAMES,
	MOST_IMAGES = 256,
	WINDOW_SIZE = 2 * PAGE_SIZE,
	/* From a file's code to its last variable: read-only data, gaps, data and what follows it. */
	MAPPINGS_PER_FILE = 16,
};

/* An executable mapping. */
struct image {
	const struct mapping *mapping;
	struct module *module; /* NULL if its file cannot be read */
	uint64_t bias;
};

/* An address in this process's code. */
struct place {
	struct frame frame; /* its strings are borrowed */
	struct module *module;
	struct site *site; /* NULL without a module */
	bool sought_callee;
	const struct place *callee;
};

struct unwinder {
	struct unwind_target target;
	struct arena arena;
	VEC(struct image) images;
	struct table places;
};

/* The part of the stack that was read last. */
struct window {
	const struct unwind_target *target;
	uint64_t start;
	size_t size;
	int reads;
	_Alignas(uint64_t) uint8_t bytes[WINDOW_SIZE];
};

struct unwinder *unwinder_new(const struct unwind_target *target)
{
	struct unwinder *unwinder = must(calloc(1, sizeof(*unwinder)));

	unwinder->target = *target;
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	vec_foreach(image, &unwinder->images)
		if (image->module)
			module_put(image->module);
	arena_free(&unwinder->arena);
	free(unwinder);
}

static struct image image_of(struct unwinder *unwinder, const struct mapping *mapping)
{
	struct image image = {.mapping = mapping};

	vec_foreach(known, &unwinder->images)
		if (known->mapping == mapping)
			return *known;
	if (!mapping->executable || !mapping->path[0] || unwinder->images.count == MOST_IMAGES)
		return image;
	image.module = module_get(&unwinder->target, mapping);
	if (image.module && !module_bias(image.module, mapping, &image.bias))
		module_put(take(image.module));
	return *vec_push(&unwinder->arena, &unwinder->images, image);
}

/* NULL outside code: such a value is some other content of the stack, which must not be shown. */
static struct place *place_at(struct unwinder *unwinder, uint64_t address, bool returns_here)
{
	const uint64_t key[] = {address, returns_here};
	struct place *place = table_get(&unwinder->places, key, sizeof(key));
	const struct mapping *mapping;
	struct image image;

	if (place)
		return place;
	mapping = mapping_find(unwinder->target.mappings, address - returns_here);
	if (!mapping || !mapping->executable)
		return NULL;
	image = image_of(unwinder, mapping);
	place = arena_new(&unwinder->arena, struct place);
	place->frame.offset = address - returns_here;
	if (image.module) {
		place->module = image.module;
		place->site = site_get(image.module, address - image.bias, returns_here);
		place->frame = (struct frame){.module = mapping->path,
		                              .build_id = image.module->build_id,
		                              .offset = place->site->rule.address,
		                              .function = place->site->function.name,
		                              .signal = place->site->rule.kind == CFI_SIGNAL};
	} else if (mapping->inode) {
		/* In most files an offset is also the address. */
		place->frame.module = mapping->path;
		place->frame.offset += mapping->offset - mapping->start;
	}
	table_set(&unwinder->arena, &unwinder->places, key, sizeof(key), place);
	return place;
}

/* The named function that the call before this return address went to, or NULL. */
static const struct place *callee_of(struct unwinder *unwinder, struct place *place, uint64_t return_address)
{
	uint64_t bias = return_address - 1 - place->frame.offset, target;
	const struct place *callee;
	const struct call *call;

	if (!place->site || place->sought_callee)
		return place->callee;
	place->sought_callee = true;
	call = &place->site->call;
	target = call->target + bias;
	if (call->slot ? unwinder->target.read(unwinder->target.context, call->slot + bias, &target,
	                                       sizeof(target)) < 0
	               : !call->target)
		return NULL;
	callee = place_at(unwinder, target, false);
	if (callee && callee->frame.function && callee->site->function.start == callee->frame.offset)
		place->callee = callee;
	return place->callee;
}

static bool window_fill(struct window *window, uint64_t start, size_t size)
{
	const struct unwind_target *target = window->target;
	bool filled = window->reads++ < MOST_READS &&
	              target->read(target->context, start, window->bytes, size) == 0;

	window->start = start;
	window->size = filled ? size : 0;
	return filled;
}

static bool window_read_word(void *context, uint64_t address, uint64_t *ret)
{
	struct window *window = context;
	uint64_t page = address & PAGE_MASK;

	if (address - window->start >= window->size && !window_fill(window, page, WINDOW_SIZE) &&
	    !window_fill(window, page, PAGE_SIZE))
		return false;
	if (address - window->start + sizeof(*ret) > window->size &&
	    !window_fill(window, address, sizeof(*ret)))
		return false;
	memcpy(ret, window->bytes + (address - window->start), sizeof(*ret));
	return true;
}

/* Coroutines end their stacks as threads do, but their thread has other frames elsewhere. And before
 * glibc 2.16, as in the dynamic loader to this day, the entry point has no call frame information. */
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

static bool step(const struct place *place, struct window *window, struct registers *registers)
{
	const struct cfi_rule *rule = &place->site->rule;
	uint64_t sp = registers->value[REGISTER_SP];

	/* A signal handler may have a stack of its own. */
	return cfi_step(place->module->cfi, rule, (struct cfi_memory){window_read_word, window}, registers) &&
	       (rule->kind == CFI_SIGNAL || registers->value[REGISTER_SP] >= sp);
}

/* Returns whether it reached the outermost frame. */
static bool walk(struct unwinder *unwinder, struct registers registers, struct arena *arena,
                 struct stack *stack)
{
	struct window window = {.target = &unwinder->target};
	const struct place *inner = NULL;

	for (;;) {
		uint64_t ip = registers.value[REGISTER_IP];
		bool called = inner && inner->site->rule.kind == CFI_CALLED;
		bool interrupted = !inner || inner->frame.signal;
		struct place *place = place_at(unwinder, ip, !interrupted);
		const struct place *callee;

		/* Wrong call frame information must not lead us on through the remains of older calls. */
		if (!place || (called && place->site && !place->site->call.found && !place->frame.signal))
			return false;
		callee = called ? callee_of(unwinder, place, ip) : NULL;
		if (callee && !is_same_function(inner, callee))
			add_frame(arena, stack, callee, true);
		if (!add_frame(arena, stack, place, false) || !place->site)
			return false;
		if (is_outermost(place))
			return true;
		site_recover_frame_pointer(place->module, place->site, &registers);
		if (!step(place, &window, &registers))
			return false;
		inner = place;
	}
}

struct stack unwinder_unwind(struct unwinder *unwinder, const struct registers *registers,
                             struct arena *arena)
{
	cleanup(arena_free) struct arena scratch = {};
	struct stack stack = {};

	if (registers->known & 1U << REGISTER_IP)
		stack.complete = walk(unwinder, *registers, &scratch, &stack);
	return stack_copy(arena, &stack);
}

/* The stack may come from an earlier unwinder of this process. */
static struct module *module_of(struct unwinder *unwinder, const struct frame *frame)
{
	vec_foreach(mapping, unwinder->target.mappings) {
		struct module *module;

		if (!mapping->executable || !text_is(frame->module, mapping->path))
			continue;
		module = image_of(unwinder, mapping).module;
		if (module && (!frame->build_id || text_is(module->build_id, frame->build_id)))
			return module;
	}
	return NULL;
}

void unwinder_add_sources(struct unwinder *unwinder, struct stack *stack, struct arena *arena)
{
	vec_foreach(frame, &stack->frames) {
		struct module *module;

		/* Where a tail call left its function is not known. */
		if (frame->file || frame->tail_call || frame->signal ||
		    (unwinder->target.skip_runtime_sources && module_is_c_runtime(frame->module)))
			continue;
		module = module_of(unwinder, frame);
		if (module)
			frame->file =
				arena_strdup(arena, module_find_line(module, frame->offset, &frame->line));
	}
}

/* A file's variables follow its code, and those that start as zero may lie in anonymous memory. */
static const struct mapping *code_before(const mapping_vec *mappings, uint64_t address)
{
	const struct mapping *mapping = mapping_find(mappings, address);

	for (ptrdiff_t i = 0; mapping && i < MAPPINGS_PER_FILE && i <= mapping - mappings->items; i++)
		if (mapping[-i].executable && mapping[-i].inode)
			return &mapping[-i];
	return NULL;
}

const char *unwinder_name_variable(struct unwinder *unwinder, uint64_t address, struct arena *arena)
{
	const struct mapping *code = code_before(unwinder->target.mappings, address);
	struct image image = code ? image_of(unwinder, code) : (struct image){};
	struct symbol variable;

	if (!image.module)
		return NULL;
	address -= image.bias;
	variable = symbols_find(&image.module->symbols, address, STT_OBJECT, arena);
	variable.name = demangle(arena, variable.name);
	if (!variable.name || address == variable.start)
		return variable.name;
	return arena_printf(arena, "%s+%#" PRIx64, variable.name, address - variable.start);
}
