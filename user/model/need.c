#include "model/need.h"

#include "model/manager.h"
#include "model/process.h"

#define END_OF(type, member) (offsetof(struct type, member) + sizeof(((struct type *)0)->member))
#define STATE(type, fact) HELD_BY_##type, offsetof(struct type, fact), 0, 0
#define VALUES(type, fact, first, last) \
	HELD_BY_##type, offsetof(struct type, fact), offsetof(struct type, first), END_OF(type, last)
#define VALUE(type, fact, value) VALUES(type, fact, value, value)

#define AS_KIND(id, name, place, lifetime, traits) [NEED_##id] = {#name, place, lifetime, traits},
const struct fact_kind fact_kinds[NEED_KINDS] = {FACT_KIND_TABLE(AS_KIND)};

struct fact *fact_in(void *holder, enum need_kind kind)
{
	return (struct fact *)((char *)holder + fact_kinds[kind].fact_offset);
}

void fact_forget(void *holder, enum need_kind kind)
{
	const struct fact_kind *row = &fact_kinds[kind];

	memset((char *)holder + row->value_offset, 0, row->value_end - row->value_offset);
	*fact_in(holder, kind) = (struct fact){};
}
