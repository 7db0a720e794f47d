#include "model/stack.h"

#include "base/text.h"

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
