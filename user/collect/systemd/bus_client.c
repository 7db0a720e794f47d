/* Which of systemd's jobs and units a process holds in its heap. */
#include "base/text.h"
#include "collect/fact_reader.h"
#include "systemd/heap_paths.h"

enum {
	PIECE = 1 << 20,
	OVERLAP = 4096,
	MOST_BYTES =
		/* Clients are small; reading only part of a larger program can at worst miss a job. */
		32 << 20
};

static int search_mapping(struct process_reader *reader, const struct mapping *mapping, char *buffer,
                          size_t *budget)
{
	for (uint64_t at = mapping->start; at < mapping->end && *budget; at += PIECE - OVERLAP) {
		size_t size = MIN(MIN(mapping->end - at, PIECE), *budget);
		int r = target_read(&reader->target, at, buffer, size);

		if (r < 0)
			return r == -EFAULT ? 0 : r;
		*budget -= size;
		heap_paths_find(&reader->process->arena, buffer, size, &reader->process->client);
	}
	return 0;
}

static int read_bus_client(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct bus_client *client = &reader->process->client;
	cleanup(freep) char *buffer = must(malloc(PIECE));
	size_t budget = MOST_BYTES;
	int r = target_read_mappings(&reader->target);

	vec_foreach(mapping, &reader->target.mappings)
		if (r == 0 && text_is(mapping->path, "[heap]"))
			r = search_mapping(reader, mapping, buffer, &budget);
	/* An interpreter keeps its strings in mappings of its own. */
	vec_foreach(mapping, &reader->target.mappings)
		if (r == 0 && !client->jobs.count && !client->units.count && !*mapping->path &&
		    mapping->writable && !mapping->shared && mapping->end - mapping->start <= 4 * PIECE)
			r = search_mapping(reader, mapping, buffer, &budget);
	vec_sort_unique(&client->jobs, compare_ints);
	vec_sort_unique(&client->mentioned_jobs, compare_ints);
	vec_sort_unique(&client->units, compare_strings);
	return r;
}

const struct fact_reader bus_client_fact_reader = {.read = read_bus_client};
