#include "evidence/evidence.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "evidence/codec.h"

#define FORMAT_NAME "hangsnoop-evidence"

enum {
	FORMAT_VERSION = 1
};

char *evidence_encode(const struct snapshot *snapshot, const int_vec *consulted)
{
	cleanup(json_decrefp) json_t *document =
		must(json_pack("{ss si}", "format", FORMAT_NAME, "version", FORMAT_VERSION));
	cleanup(arena_free) struct arena arena = {};
	struct snapshot part = *snapshot;
	struct table wanted = {};

	memset(&part.processes, 0, sizeof(part.processes));
	vec_foreach(pid, consulted)
		table_set_number(&arena, &wanted, *pid, pid);
	vec_foreach(process, &snapshot->processes)
		if (table_get_number(&wanted, process->pid))
			vec_push(&arena, &part.processes, *process);
	snapshot_encode(&part, document);
	return must(json_dumps(document, JSON_COMPACT));
}

int evidence_save(const char *path, const struct snapshot *snapshot, const int_vec *consulted)
{
	cleanup(freep) char *text = evidence_encode(snapshot, consulted);
	int r = file_replace(path, text, strlen(text), 0600, true);

	return r < 0 ? log_errno(r, "cannot save evidence as %s", path) : 0;
}

int evidence_load(const char *path, struct snapshot *ret)
{
	cleanup(json_decrefp) json_t *document = NULL;
	cleanup(arena_free) struct arena arena = {};
	const char *problem;
	json_error_t error;
	char *text;
	size_t size;
	int r = file_read(&arena, path, 32 << 20, &text, &size);

	*ret = (struct snapshot){};
	if (r < 0)
		return log_errno(r, "cannot read %s", path);
	document = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
	if (!text_is(json_string_value(json_object_get(document, "format")), FORMAT_NAME) ||
	    json_integer_value(json_object_get(document, "version")) != FORMAT_VERSION)
		return log_error(EBADMSG, "%s is not evidence of format version %d", path, FORMAT_VERSION);
	problem = snapshot_decode(document, ret);
	if (!problem)
		return 0;
	log_error(EBADMSG, "%s is corrupt: %s", path, problem);
	snapshot_free(ret);
	return -EBADMSG;
}
