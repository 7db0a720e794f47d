#include "output/sink/file_writer.h"

#include <sys/stat.h>

#include "base/guard.h"

/* An fsync on a busy disk can take a second. */
#define PATIENCE_WITH_WRITES (2 * SECOND)

struct request {
	file_work work;
	size_t count;
	char texts[]; /* one after another */
};

struct file_writer file_writer_for(int key, const char *folder, bool is_guarded)
{
	struct stat status;

	return (struct file_writer){key, folder && stat(folder, &status) == 0 ? status.st_dev : 0,
	                            .is_guarded = is_guarded};
}

void file_writer_note_verdict(struct file_writer *writer, const struct verdict *verdict)
{
	writer->is_stalled = false;
	vec_foreach(device, &verdict->stalled_mounts)
		writer->is_stalled |= writer->device && *device == writer->device;
}

static int run_request(struct arena *arena, void *arguments)
{
	const struct request *request = arguments;
	string_vec texts = {};

	for (const char *text = request->texts; texts.count < request->count; text += strlen(text) + 1)
		vec_push(arena, &texts, text);
	return request->work(&texts);
}

int file_writer_run(const struct file_writer *writer, file_work work, const string_vec *texts)
{
	cleanup(arena_free) struct arena arena = {};
	size_t size = sizeof(struct request);
	struct request *request;
	char *end;

	if (writer->is_stalled)
		return -ETIMEDOUT;
	if (!writer->is_guarded)
		return work(texts);
	vec_foreach(text, texts)
		size += strlen(*text) + 1;
	request = arena_alloc(&arena, size);
	*request = (struct request){work, texts->count};
	end = request->texts;
	vec_foreach(text, texts)
		end = stpcpy(end, *text) + 1;
	return guard_run_patiently(writer->key, run_request, request, size, &arena, PATIENCE_WITH_WRITES);
}
