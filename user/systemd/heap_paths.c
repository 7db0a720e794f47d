#include "systemd/heap_paths.h"

#include <limits.h>

#include "base/text.h"
#include "systemd/bus.h"

enum {
	CHUNK_ALIGNMENT = 16,
	CHUNK_FLAGS = 7,
	LONGEST_PATH = 1024,
	MOST_PATHS = 4096
};

static bool fills_a_chunk(const char *heap, const char *path, size_t length)
{
	uint64_t size, wanted = roundup(length + 1 + sizeof(size), CHUNK_ALIGNMENT);

	if (path == heap || (path - heap) % CHUNK_ALIGNMENT)
		return false;
	memcpy(&size, path - sizeof(size), sizeof(size));
	size &= ~(uint64_t)CHUNK_FLAGS;
	/* malloc hands out a slightly larger chunk rather than leave a useless remainder. */
	return size == wanted || size == wanted + CHUNK_ALIGNMENT;
}

static void add_path(struct arena *arena, const char *path, bool live, struct bus_client *client)
{
	const char *number = text_after(path, SYSTEMD_PATH "/job/");
	cleanup(freep) char *unit = NULL;
	char *end;
	long id = number ? strtol(number, &end, 10) : 0;

	if (id > 0 && id <= INT_MAX && !*end)
		vec_push(arena, live ? &client->jobs : &client->mentioned_jobs, (int)id);
	else if (live && sd_bus_path_decode(path, SYSTEMD_PATH "/unit", &unit) > 0 && *unit)
		vec_push(arena, &client->units, arena_strdup(arena, unit));
}

void heap_paths_find(struct arena *arena, const char *heap, size_t size, struct bus_client *client)
{
	static const char prefix[] = SYSTEMD_PATH "/";
	const char *end = heap + size;

	for (const char *path = heap; (path = memmem(path, end - path, prefix, strlen(prefix))); path++) {
		size_t room = MIN((size_t)(end - path), LONGEST_PATH), length = strnlen(path, room);
		bool live = fills_a_chunk(heap, path, length);

		if (length < room && (live ? client->jobs.count + client->units.count
		                           : client->mentioned_jobs.count) < MOST_PATHS)
			add_path(arena, path, live, client);
	}
}
