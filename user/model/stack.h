/* A call stack, innermost frame first. It holds names and offsets, never the stack's bytes. */
#pragma once

#include "base/arena.h"

enum language {
	LANGUAGE_NATIVE,
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
	LANGUAGE_GO,
	LANGUAGE_NODE,
	LANGUAGE_RUBY,
	LANGUAGES
};

/* A frame of a language has a function, and a file and a line, but no module and no offset. */
struct frame {
	const char *module;   /* the mapped file's path; NULL in anonymous memory */
	const char *build_id; /* in hex, or NULL */
	uint64_t offset;      /* the ELF address in the module, as addr2line takes it; else the address */
	const char *function; /* NULL unless a symbol really covers the address */
	const char *file;     /* NULL without debug information */
	int line;
	bool kernel; /* `module` is then "[kernel]" or a module's name in brackets, and `offset` is in
	                `function` */
	bool signal; /* the kernel's signal frame: the next frame was interrupted */
	/* Inferred, and without a line: the next frame called it, but where it went on from is not on the
	 * stack. Mostly it made a tail call. */
	bool tail_call;
	enum language language;
	bool is_library; /* it belongs to a language's runtime or standard library */
	bool is_entry;   /* Python: the outermost of the frames that one call of the interpreter runs */
};

struct stack {
	VEC(struct frame) frames;
	bool complete; /* the unwind reached the thread's outermost frame */
};

extern const char *const language_names[LANGUAGES];

/* Equal for stacks that are at the same place in the same code. */
uint64_t stack_hash(const struct stack *stack);
/* The innermost frame of a language that is the program's own, or NULL. */
const struct frame *stack_own_frame(const struct stack *stack);
struct stack stack_copy(struct arena *arena, const struct stack *stack);
/* The function's name, or else "module+0xoffset". */
const char *frame_name(struct arena *arena, const struct frame *frame);
/* Its source file without the folder, unless only that tells files apart: "logging/__init__.py". Or NULL. */
const char *frame_file_name(const struct frame *frame);
