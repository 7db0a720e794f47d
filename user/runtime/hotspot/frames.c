#include "runtime/hotspot/frames.h"

#include "base/text.h"

enum {
	/* Slots in bytes below the frame pointer. Those that differ between processors are in `struct arch`.
	 */
	INTERPRETER_CALLERS_SP = 8,
	INTERPRETER_METHOD = 24,
	INTERPRETER_POSITION_IN_8 = 56,

	HAS_LINES = 1,   /* a method's flag */
	WIDE_STEP = 255, /* in its table of lines */
	FREE_SEGMENT = 255,
	MOST_HEAPS = 4,
	MOST_STEPS = 4 * MOST_LANGUAGE_FRAMES,
	MOST_INLINED = 64
};

struct registers_of_frame {
	uint64_t sp, fp, pc;
};

/* What a return address is in. */
struct call {
	uint64_t blob; /* HotSpot's word for a piece of generated code */
	bool is_interpreter;
	bool is_compiled;
	bool is_exact;
	uint64_t frame_size;
	VEC(const struct frame *)
	frames; /* of a compiled method and those inlined into it, innermost first */
};

struct walk {
	struct java *java;
	const struct frame *frames[MOST_LANGUAGE_FRAMES];
	size_t count;
};

/* The table follows the bytecode. Each step adds to a position and a line, and positions can go back. */
static int line_at(struct java *java, uint64_t table, int64_t position)
{
	int64_t at = 0, line = 0, best_at = -1, best = 0;

	for (uint8_t byte; (byte = memory_byte(java->memory, table++));) {
		at += byte == WIDE_STEP ? without_zigzag(java_next_number(java, &table)) : byte >> 3;
		line += byte == WIDE_STEP ? without_zigzag(java_next_number(java, &table)) : byte & 7;
		if (at == position)
			return (uint16_t)line;
		if (at < position && at >= best_at) {
			best_at = at;
			best = line;
		}
	}
	return (uint16_t)best;
}

static bool is_standard_library(const char *class_name)
{
	return text_after(class_name, "java.") || text_after(class_name, "jdk.") ||
	       text_after(class_name, "sun.") || text_after(class_name, "com.sun.");
}

static const struct frame *describe(struct java *java, uint64_t constant, int64_t position)
{
	const struct hotspot_layout *at = java->at;
	uint64_t pool = java_word(java, constant, at->constant_pool),
		 klass = java_word(java, pool, at->pool_holder);
	uint64_t code_size = memory_number(java->memory, constant + at->constant_code_size, 2);
	uint64_t file = memory_number(
		java->memory,
		at->klass_source_file ? klass + at->klass_source_file : pool + at->pool_source_file, 2);
	const char *class_name = java_klass_name(java, klass);
	struct frame *frame = arena_new(java->scratch, struct frame);

	/* The classes that are generated for lambdas have an address in their names, and no source. */
	if (!*class_name || strstr(class_name, "$$Lambda") || strstr(class_name, "LambdaForm$") ||
	    text_ends(class_name, "$Holder"))
		return frame;
	frame->language = LANGUAGE_JAVA;
	frame->is_library = is_standard_library(class_name);
	frame->function = arena_printf(
		java->reading->arena, "%s.%s", class_name,
		java_constant(java, pool, memory_number(java->memory, constant + at->constant_name, 2)));
	frame->file = file ? java_constant(java, pool, file) : NULL;
	if (memory_byte(java->memory, constant + at->constant_flags) & HAS_LINES)
		frame->line = line_at(java, constant + at->constant_size + code_size, MAX(position, 0));
	return frame;
}

/* NULL for a frame that is not shown. */
static const struct frame *frame_at(struct java *java, uint64_t method, int64_t position)
{
	const uint64_t key[] = {method, (uint64_t)position};
	const struct frame *frame = table_get(&java->places, key, sizeof(key));

	if (!frame && memory_spend(java->memory, 512)) {
		frame = describe(java, java_word(java, method, java->at->method_constant), position);
		table_set(java->scratch, &java->places, key, sizeof(key), (void *)frame);
	}
	return frame && frame->function ? frame : NULL;
}

/* A heap of code has a byte for each segment, which says how far back to look for the blob's start. */
static uint64_t blob_in_heap(struct java *java, uint64_t heap, uint64_t pc)
{
	const struct hotspot_layout *at = java->at;
	uint64_t low = java_word(java, heap + at->heap_memory, at->space_low), segment, map;
	int shift = memory_byte(java->memory, heap + at->heap_segment_shift) % 32;

	if (pc < low || pc >= java_word(java, heap + at->heap_memory, at->space_high))
		return 0;
	map = java_word(java, heap + at->heap_segment_map, at->space_low);
	segment = (pc - low) >> shift;
	for (uint8_t back; (back = memory_byte(java->memory, map + segment)); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return 0;
	return low + (segment << shift) + at->block_size;
}

static uint64_t blob_at(struct java *java, uint64_t pc)
{
	const struct hotspot_layout *at = java->at;
	uint64_t heaps = memory_word(java->memory, at->code_heaps), blob = 0;

	if (at->code_heap)
		return blob_in_heap(java, memory_word(java->memory, at->code_heap), pc);
	for (int i = 0; !blob && i < MIN(java_int(java, heaps, at->array_length), MOST_HEAPS); i++)
		blob = blob_in_heap(
			java, java_word(java, java_word(java, heaps, at->array_data), 8 * (uint64_t)i), pc);
	return blob;
}

/* A compiled method has a sorted table from each call's return address to its *scope*, or 0. */
static uint64_t scope_of_call(struct java *java, uint64_t first, uint64_t end, int32_t offset)
{
	const struct hotspot_layout *at = java->at;
	uint64_t low = 0, high = at->place_size ? (end - first) / at->place_size : 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2, place = first + middle * at->place_size;
		int32_t found = java_int(java, place, at->place_pc);

		if (found == offset)
			return (uint32_t)java_int(java, place, at->place_scope);
		if (found < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope is three numbers: its caller's scope, the index of its method, and its position plus 1. */
static void read_scopes(struct java *java, struct call *call, uint64_t pc)
{
	const struct hotspot_layout *at = java->at;
	uint64_t blob = call->blob, base = at->compiled_immutable_data
	                                           ? java_word(java, blob, at->compiled_immutable_data)
	                                           : blob;
	uint64_t code = at->blob_code_begin ? java_word(java, blob, at->blob_code_begin)
	                                    : blob + java_int(java, blob, at->blob_code_offset);
	uint64_t scopes = at->compiled_scopes_begin ? java_word(java, blob, at->compiled_scopes_begin)
	                                            : base + java_int(java, blob, at->compiled_scopes);
	uint64_t methods = at->blob_mutable_data ? java_word(java, blob, at->blob_mutable_data) +
	                                                   java_int(java, blob, at->blob_relocation_size)
	                                         : blob + java_int(java, blob, at->compiled_metadata);
	uint64_t scope = scope_of_call(
		java, base + java_int(java, blob, at->compiled_places),
		at->compiled_immutable_data ? scopes : blob + java_int(java, blob, at->compiled_dependencies),
		(int32_t)(pc - code));

	call->is_exact = scope;
	if (!scope)
		vec_push(java->scratch, &call->frames,
		         frame_at(java, java_word(java, blob, at->compiled_method), 0));
	while (scope && call->frames.count < MOST_INLINED) {
		uint64_t next = scopes + scope, method;

		scope = java_next_number(java, &next);
		method = java_word(java, methods, 8 * (uint64_t)java_next_number(java, &next) - 8);
		vec_push(java->scratch, &call->frames,
		         frame_at(java, method, (int64_t)java_next_number(java, &next) - 1));
	}
}

/* NULL outside generated code. */
static const struct call *call_at(struct java *java, uint64_t pc)
{
	struct call *call = table_get_number(&java->calls, pc);
	const char *name;

	if (!call && memory_spend(java->memory, 1024)) {
		call = arena_new(java->scratch, struct call);
		table_set_number(java->scratch, &java->calls, pc, call);
		call->blob = blob_at(java, pc);
		name = memory_text(java->memory, java->scratch,
		                   java_word(java, call->blob, java->at->blob_name), 16);
		call->is_interpreter = text_is(name, "Interpreter");
		call->is_compiled = text_is(name, "nmethod");
		call->frame_size =
			8 * (uint64_t)(uint32_t)java_int(java, call->blob, java->at->blob_frame_size);
		if (text_ends(name, "nmethod"))
			read_scopes(java, call, pc);
	}
	return call && call->blob ? call : NULL;
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
	if (frame && walk->count < MOST_LANGUAGE_FRAMES)
		walk->frames[walk->count++] = frame;
}

static struct registers_of_frame from_anchor(struct java *java, uint64_t anchor)
{
	uint64_t sp = java_word(java, anchor, java->at->anchor_sp);

	return (struct registers_of_frame){sp, java_word(java, anchor, java->at->anchor_fp),
	                                   java_word(java, anchor, java->at->anchor_pc)
	                                           ?: memory_word(java->memory, sp - 8)};
}

static struct registers_of_frame leave_interpreted(struct walk *walk, struct registers_of_frame at)
{
	struct java *java = walk->java;
	uint64_t method = memory_word(java->memory, at.fp - INTERPRETER_METHOD);
	uint64_t position = memory_word(
		java->memory, at.fp - (java->at->release == 8 ? INTERPRETER_POSITION_IN_8
	                                                      : java->reading->arch->hotspot.position));

	position -= java_word(java, method, java->at->method_constant) + java->at->constant_size;
	add_frame(walk, frame_at(java, method, position <= UINT16_MAX ? (int64_t)position : 0));
	return (struct registers_of_frame){memory_word(java->memory, at.fp - INTERPRETER_CALLERS_SP),
	                                   memory_word(java->memory, at.fp),
	                                   memory_word(java->memory, at.fp + 8)};
}

static struct registers_of_frame leave_compiled(struct walk *walk, const struct call *call,
                                                struct registers_of_frame at)
{
	struct java *java = walk->java;
	uint64_t sp = at.sp + call->frame_size;

	/* A frame that is to be deoptimised returns to a handler, and keeps its true return address. */
	if (call->is_compiled && !call->is_exact) {
		const struct call *original =
			call_at(java, java_word(java, at.sp,
		                                java_int(java, call->blob, java->at->compiled_original_pc)));

		call = original && original->blob == call->blob ? original : call;
	}
	vec_foreach(frame, &call->frames)
		add_frame(walk, *frame);
	return (struct registers_of_frame){sp, memory_word(java->memory, sp - 16),
	                                   memory_word(java->memory, sp - 8)};
}

struct stack java_unwind(struct java *java, uint64_t anchor)
{
	uint64_t from_vm = memory_word(java->memory, java->at->call_stub_return);
	struct registers_of_frame at = from_anchor(java, anchor);
	struct walk walk = {.java = java};

	for (int i = 0; at.sp && i < MOST_STEPS && walk.count < MOST_LANGUAGE_FRAMES; i++) {
		const struct call *call;

		at.pc &= ~java->reading->signature;
		call = at.pc == from_vm ? NULL : call_at(java, at.pc);
		/* Where the JVM has called Java code, it keeps the anchor of the frames beyond. */
		if (at.pc == from_vm)
			at = from_anchor(java,
			                 memory_word(java->memory,
			                             at.fp - java->reading->arch->hotspot.entry_wrapper) +
			                         java->at->wrapper_anchor);
		else if (call && call->is_interpreter)
			at = leave_interpreted(&walk, at);
		else if (call && call->frame_size)
			at = leave_compiled(&walk, call, at);
		else
			break;
	}
	return reading_keep_stack(java->reading, walk.frames, walk.count, !at.sp && walk.count);
}
