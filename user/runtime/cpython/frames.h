/* Python's frames, and the objects that a frame can reach. */
#pragma once

#include "runtime/cpython/objects.h"

struct python_code {
	const char *name;
	const char *file;
	string_vec locals; /* by slot; cells and free variables too */
	string_vec names;  /* of the globals and the attributes that it uses */
	bool has_names;    /* `names` is read on first use */
	int stack_size;
	int first_line;
	const uint8_t *lines, *handlers;
	size_t lines_size, handlers_size;
	uint64_t address;
};

struct python_frame {
	uint64_t address;
	struct python_code *code;
	const struct frame *shown;
	/* From 3.11: how many slots of its stack the innermost `try` or `with` keeps. Those above may be
	 * stale. */
	int kept_slots;
};

typedef VEC(struct python_frame) python_frame_vec;

/* This frame and its callers, innermost first. */
python_frame_vec python_frames_from(struct python *python, uint64_t address, bool *ret_complete);
/* The frame of a generator or a coroutine that is suspended. Its `code` is NULL if there is none. */
struct python_frame python_frame_of_generator(struct python *python, uint64_t generator);
struct stack python_keep_stack(struct python *python, const python_frame_vec *frames, bool complete);

/* Whether it is in this function of the standard library. `file` is the end of the path. */
bool python_frame_is(const struct python_frame *frame, const char *file, const char *function);
/* 0 if it has no such variable. */
uint64_t python_local(struct python *python, const struct python_frame *frame, const char *name);
/* All slots of its stack, stale ones too. Bound methods are replaced by their objects. */
object_vec python_stack_slots(struct python *python, const struct python_frame *frame);
/* Of a frame that is suspended, how many of those are not stale. */
size_t python_count_live_slots(struct python *python, const struct python_frame *frame);
/* The objects whose `with` block it is in. */
object_vec python_entered(struct python *python, const struct python_frame *frame);
bool python_uses_name(struct python *python, const struct python_frame *frame, const char *name);
/* What its code can get at directly: its variables, the globals that it names, and the attributes of those
 * that it names, as "self.lock". */
binding_vec python_reachable(struct python *python, const struct python_frame *frame);
