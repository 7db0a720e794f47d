#include "systemd/heap_paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void expect_job_ids(const int_vec *ids)
{
	vec_foreach(id, ids)
		if (*id <= 0)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	struct bus_client client = {};

	heap_paths_find(&arena, size ? (const char *)data : "", size, &client);
	expect_job_ids(&client.jobs);
	expect_job_ids(&client.mentioned_jobs);
	vec_foreach(unit, &client.units)
		if (!**unit || strlen(*unit) >= size)
			abort();
	return 0;
}
