#include "model/stack.h"

#include "base/table.h"
#include "base/text.h"

const char *const language_names[LANGUAGES] = {
	[LANGUAGE_NATIVE] = "native", [LANGUAGE_PYTHON] = "python", [LANGUAGE_JAVA] = "java",
	[LANGUAGE_GO] = "go",         [LANGUAGE_NODE] = "node",     [LANGUAGE_RUBY] = "ruby",
};

uint64_t stack_hash(const struct stack *stack)
{
	uint64_t hash = 0;

	vec_foreach(frame, &stack->frames) {
		uint64_t place = frame->language && frame->function
		                         ? hash_bytes(frame->function, strlen(frame->function)) + frame->line
		                         : frame->offset;

		hash = (hash ^ hash >> 29 ^ place) * 0x9e3779b97f4a7c15 + 1;
	}
	return hash;
}

const struct frame *stack_own_frame(const struct stack *stack)
{
	vec_foreach(frame, &stack->frames)
		if (frame->language && !frame->is_library)
			return frame;
	return NULL;
}

struct stack stack_copy(struct arena *arena, const struct stack *stack)
{
	struct stack copy = {.complete = stack->complete};

	vec_foreach(frame, &stack->frames) {
		struct frame *added = vec_push(arena, &copy.frames, *frame);

		added->module = arena_strdup(arena, frame->module);
		added->build_id = arena_strdup(arena, frame->build_id);
		added->function = arena_strdup(arena, frame->function);
		added->file = arena_strdup(arena, frame->file);
	}
	return copy;
}

const char *frame_name(struct arena *arena, const struct frame *frame)
{
	if (frame->signal)
		return "<signal handler called>";
	if (frame->function)
		return frame->function;
	if (frame->module)
		return arena_printf(arena, "%s+%#" PRIx64, path_name(frame->module), frame->offset);
	return arena_printf(arena, "%#" PRIx64, frame->offset);
}

const char *frame_file_name(const struct frame *frame)
{
	const char *name = path_name(frame->file), *slash;

	if (name == frame->file || !text_is(name, "__init__.py"))
		return name;
	slash = memrchr(frame->file, '/', name - 1 - frame->file);
	return slash ? slash + 1 : frame->file;
}
