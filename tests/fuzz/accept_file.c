#include "output/state/accept.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct accept_list list = {};

	if (accept_parse(&list, "list", size ? (const char *)data : "", size, &arena) && list.expiries.count)
		abort();
	accept_covers(&list, "00c0ffee00c0ffee", DAY);
	arena_free(&list.arena);
	return 0;
}
