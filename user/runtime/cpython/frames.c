#include "runtime/cpython/frames.h"

#include "base/text.h"
#include "runtime/cpython/line_table.h"

enum {
	MOST_SLOTS = 64,
	MOST_BLOCKS = 20,
	/* Frames past those that are shown still tell which locks a thread holds, and its name. */
	DEEPEST_STACK = 4096,
	OWNED_BY_INTERPRETER = 3 /* from 3.12 such a frame only marks where C code called Python */
};

/* One place in one function. */
struct site {
	struct frame shown;
	int kept_slots;
};

static void add_names(struct python *python, uint64_t code, int offset, string_vec *names)
{
	object_vec items =
		offset ? python_items(python, python_member(python, code, offset)) : (object_vec){};

	vec_foreach(item, &items)
		vec_push(python->scratch, names, python_text(python, *item) ?: "");
}

static struct python_code *code_at(struct python *python, uint64_t address)
{
	const struct python_offsets *at = python->at;
	struct python_code *code = table_get_number(&python->codes, address);

	if (code || !python_is(python, address, "code") || !memory_spend(python->memory, 256))
		return code;
	code = arena_new(python->scratch, struct python_code);
	code->address = address;
	code->name = python_text(python, python_member(python, address, at->code_name)) ?: "?";
	code->file = python_text(python, python_member(python, address, at->code_file)) ?: "?";
	code->first_line = memory_int(python->memory, address + at->code_first_line);
	code->stack_size = MIN(memory_int(python->memory, address + at->code_stack_size), MOST_SLOTS);
	code->lines = python_bytes(python, python_member(python, address, at->code_lines), &code->lines_size);
	if (at->code_handlers)
		code->handlers = python_bytes(python, python_member(python, address, at->code_handlers),
		                              &code->handlers_size);
	add_names(python, address, at->code_locals, &code->locals);
	add_names(python, address, at->code_cells, &code->locals);
	add_names(python, address, at->code_free, &code->locals);
	table_set_number(python->scratch, &python->codes, address, code);
	return code;
}

static bool is_standard_library(const char *file)
{
	return text_after(file, "<frozen ") ||
	       ((strstr(file, "/lib/python3") || strstr(file, "/lib64/python3")) &&
	        !strstr(file, "-packages/"));
}

/* In bytes up to 3.9, and else in instructions. */
static int64_t position_of(struct python *python, uint64_t frame, const struct python_code *code)
{
	const struct python_offsets *at = python->at;
	uint64_t start = code->address + at->code_size;

	if (at->minor <= 10)
		return memory_int(python->memory, frame + at->frame_position);
	if (at->code_copies)
		start = memory_word(python->memory,
		                    python_member(python, code->address, at->code_copies) + at->copies_items +
		                            8 * (uint64_t)memory_int(python->memory, frame + at->frame_copy));
	return (int32_t)(python_member(python, frame, at->frame_position) - start) / 2;
}

static struct python_frame frame_at(struct python *python, uint64_t address, bool is_entry)
{
	struct python_code *code = code_at(python, python_slot(python, address + python->at->frame_code));
	int64_t position = code ? position_of(python, address, code) : 0;
	const uint64_t key[] = {(uintptr_t)code, (uint64_t)position << 1 | is_entry};
	struct site *site = table_get(&python->sites, key, sizeof(key));

	if (!code ||
	    (!site && !memory_spend(python->memory, 256 + (int64_t)(code->lines_size + code->handlers_size))))
		return (struct python_frame){};
	if (!site) {
		site = arena_new(python->scratch, struct site);
		site->shown = (struct frame){.function = code->name,
		                             .file = code->file,
		                             .line = python_line_at(python->at->minor, code, position),
		                             .language = LANGUAGE_PYTHON,
		                             .is_library = is_standard_library(code->file),
		                             .is_entry = is_entry};
		site->kept_slots = python_kept_slots_at(code, position);
		table_set(python->scratch, &python->sites, key, sizeof(key), site);
	}
	return (struct python_frame){address, code, &site->shown, site->kept_slots};
}

static bool is_marker(struct python *python, uint64_t frame)
{
	return python->at->frame_owner &&
	       memory_byte(python->memory, frame + python->at->frame_owner) >= OWNED_BY_INTERPRETER;
}

python_frame_vec python_frames_from(struct python *python, uint64_t address, bool *ret_complete)
{
	const struct python_offsets *at = python->at;
	python_frame_vec frames = {};

	for (int depth = 0; address && depth < DEEPEST_STACK && memory_spend(python->memory, 64); depth++) {
		uint64_t back = python_member(python, address, at->frame_back);
		bool is_entry = at->frame_is_entry ? memory_byte(python->memory, address + at->frame_is_entry)
		                                   : !at->frame_owner || is_marker(python, back);
		struct python_frame frame;

		if (!is_marker(python, address)) {
			frame = frame_at(python, address, is_entry);
			if (!frame.code)
				break;
			/* From 3.13 a call of a class goes through a made-up function with this file's name.
			 */
			if (!text_is(frame.code->file, "__init__"))
				vec_push(python->scratch, &frames, frame);
		}
		address = back;
	}
	*ret_complete = !address;
	return frames;
}

struct python_frame python_frame_of_generator(struct python *python, uint64_t generator)
{
	const struct python_offsets *at = python->at;

	if (!text_in(python_type_name(python, generator), "generator", "coroutine"))
		return (struct python_frame){};
	return frame_at(python,
	                at->minor <= 10 ? python_member(python, generator, at->generator_frame)
	                                : generator + at->generator_frame,
	                false);
}

struct stack python_keep_stack(struct python *python, const python_frame_vec *frames, bool complete)
{
	const struct frame *shown[MOST_LANGUAGE_FRAMES];
	size_t count = MIN(frames->count, MOST_LANGUAGE_FRAMES);

	for (size_t i = 0; i < count; i++)
		shown[i] = frames->items[i].shown;
	return reading_keep_stack(python->reading, shown, count, complete && count == frames->count);
}

bool python_frame_is(const struct python_frame *frame, const char *file, const char *function)
{
	return text_is(frame->code->name, function) && text_ends(frame->code->file, file);
}

static uint64_t slot_at(struct python *python, const struct python_frame *frame, size_t index)
{
	return python_slot(python, frame->address + python->at->frame_locals + 8 * index);
}

static uint64_t local_at(struct python *python, const struct python_frame *frame, size_t index)
{
	uint64_t value = slot_at(python, frame, index);

	return python_is(python, value, "cell") ? python_member(python, value, python->at->cell_value)
	                                        : value;
}

/* Up to 3.10 an argument that is also a cell has two slots, and the first is empty. */
uint64_t python_local(struct python *python, const struct python_frame *frame, const char *name)
{
	uint64_t value = 0;

	for (size_t i = 0; !value && i < frame->code->locals.count && memory_spend(python->memory, 1); i++)
		if (text_is(frame->code->locals.items[i], name))
			value = local_at(python, frame, i);
	return value;
}

object_vec python_stack_slots(struct python *python, const struct python_frame *frame)
{
	object_vec objects = {};

	for (int i = 0; i < frame->code->stack_size && memory_spend(python->memory, 16); i++)
		vec_push(python->scratch, &objects,
		         python_receiver(python, slot_at(python, frame, frame->code->locals.count + i)));
	return objects;
}

/* The top of the stack is a pointer up to 3.9 and from 3.14. In between it is a count, which from 3.11
 * includes the variables. */
size_t python_count_live_slots(struct python *python, const struct python_frame *frame)
{
	const struct python_offsets *at = python->at;
	uint64_t top = frame->address + at->frame_top;

	if (at->minor == 10)
		return (size_t)memory_int(python->memory, top);
	if (at->minor >= 11 && at->minor <= 13)
		return memory_int(python->memory, top) - frame->code->locals.count;
	return (memory_word(python->memory, top) - frame->address - at->frame_locals) / 8 -
	       frame->code->locals.count;
}

static int count_kept_slots(struct python *python, const struct python_frame *frame)
{
	const struct python_offsets *at = python->at;
	int blocks = at->block_size ? memory_int(python->memory, frame->address + at->frame_block_count) : 0;
	int kept = frame->kept_slots;

	for (int i = 0; i < MIN(blocks, MOST_BLOCKS); i++)
		kept = MAX(kept, memory_int(python->memory, frame->address + at->frame_block_level +
		                                                    (uint64_t)i * at->block_size));
	return MIN(kept, frame->code->stack_size);
}

/* A `with` block keeps the `__exit__` of its object on the stack: bound to the object, or from 3.14 in the
 * slot before it. The only other things that stay there are iterators and exceptions. */
object_vec python_entered(struct python *python, const struct python_frame *frame)
{
	size_t first = frame->code->locals.count;
	int kept = count_kept_slots(python, frame);
	object_vec objects = {};

	for (int i = 0; i < kept && memory_spend(python->memory, 16); i++) {
		uint64_t slot = slot_at(python, frame, first + i), receiver = python_receiver(python, slot);

		if (receiver != slot)
			vec_push(python->scratch, &objects, receiver);
		else if (python->at->minor >= 14 && i + 1 < kept &&
		         text_in(python_type_name(python, slot), "method_descriptor", "function"))
			vec_push(python->scratch, &objects, slot_at(python, frame, first + ++i));
	}
	return objects;
}

static const string_vec *names_of(struct python *python, struct python_code *code)
{
	if (!code->has_names)
		add_names(python, code->address, python->at->code_names, &code->names);
	code->has_names = true;
	return &code->names;
}

bool python_uses_name(struct python *python, const struct python_frame *frame, const char *name)
{
	const string_vec *names = names_of(python, frame->code);

	return memory_spend(python->memory, (int64_t)names->count) && strings_contain(names, name);
}

binding_vec python_reachable(struct python *python, const struct python_frame *frame)
{
	uint64_t globals = python_member(python, frame->address, python->at->frame_globals);
	binding_vec found = {};
	size_t direct;

	for (size_t i = 0; i < frame->code->locals.count && memory_spend(python->memory, 32); i++)
		vec_push(python->scratch, &found,
		         (struct binding){frame->code->locals.items[i], local_at(python, frame, i)});
	vec_foreach(name, names_of(python, frame->code))
		if (memory_spend(python->memory, 32))
			vec_push(python->scratch, &found,
			         (struct binding){*name, python_lookup(python, globals, *name)});
	direct = found.count;
	for (size_t i = 0; i < direct; i++) {
		const char *owner = found.items[i].name;
		binding_vec attributes = python_attributes(python, found.items[i].value);

		vec_foreach(attribute, &attributes)
			if (python_uses_name(python, frame, attribute->name) &&
			    memory_spend(python->memory, 2 * (int64_t)LONGEST_TEXT))
				vec_push(python->scratch, &found,
				         (struct binding){arena_printf(python->scratch, "%s.%s", owner,
				                                       attribute->name),
				                          attribute->value});
	}
	return found;
}
