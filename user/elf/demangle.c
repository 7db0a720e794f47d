#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

enum {
	LONGEST_SYMBOL = 1024,
	LONGEST_NAME = 200
};

struct name {
	char text[LONGEST_NAME + 1];
	size_t length;
	jmp_buf full;
};

/* A short symbol can expand to a name of any length, so stop when the buffer is full. The callback demanglers
 * allocate only on the stack, so longjmp() out of them leaks nothing. */
static void append(const char *piece, size_t length, void *context)
{
	struct name *name = context;
	size_t room = LONGEST_NAME - name->length;

	memcpy(name->text + name->length, piece, MIN(length, room));
	name->length += MIN(length, room);
	if (length > room)
		longjmp(name->full, 1);
}

static bool demangle_into(struct name *name, const char *symbol)
{
	if (setjmp(name->full))
		return true;
	if (rust_demangle_callback(symbol, 0, append, name))
		return true;
	name->length = 0;
	return cplus_demangle_v3_callback(symbol, 0, append, name);
}

const char *demangle(struct arena *arena, const char *symbol)
{
	struct name name = {};

	if (!(text_after(symbol, "_Z") || text_after(symbol, "_R")) || strlen(symbol) > LONGEST_SYMBOL ||
	    !demangle_into(&name, symbol))
		return symbol;
	return arena_printf(arena, "%.*s%s", (int)name.length, name.text,
	                    name.length == LONGEST_NAME ? "..." : "");
}
