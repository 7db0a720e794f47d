#include "evidence/evidence.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "evidence/codec.h"

#define FORMAT_NAME "hangsnoop-evidence"
#define HINT "save some with `check --evidence FILE`"

enum {
	FORMAT_VERSION = 1
};

/* A value of two bytes can cost the parser two hundred, so size alone does not bound its memory. Commas and
 * brackets inside strings are counted too, which errs on the safe side, and equally for the
 * writer and the reader. */
static bool is_within_limits(const char *text, size_t size)
{
	size_t values = 0;

	for (size_t i = 0; i < size; i++)
		values += text[i] == ',' || text[i] == '[' || text[i] == '{';
	return size <= EVIDENCE_FILE_BYTES && values <= EVIDENCE_FILE_VALUES;
}

static const char *too_large(struct arena *arena)
{
	return arena_printf(arena, "is too large: evidence holds at most %d MiB and %d values",
	                    EVIDENCE_FILE_BYTES >> 20, EVIDENCE_FILE_VALUES);
}

char *evidence_encode(const struct snapshot *snapshot, const int_vec *consulted)
{
	cleanup(json_decrefp) json_t *document =
		must(json_pack("{ss si}", "format", FORMAT_NAME, "version", FORMAT_VERSION));
	cleanup(arena_free) struct arena arena = {};
	struct snapshot excerpt = snapshot_excerpt(snapshot, consulted, &arena);
	cleanup(freep) char *text = NULL;
	size_t size;

	snapshot_encode(&excerpt, document);
	document_visit_threads(document, saved_wait_write);
	text = must(json_dumps(document, JSON_COMPACT));
	size = strlen(text) + strlen("\n");
	text = must(realloc(text, size + 1));
	memcpy(text + size - 1, "\n", sizeof("\n"));
	return is_within_limits(text, size) ? take(text) : NULL;
}

int evidence_save(const char *path, const struct snapshot *snapshot, const int_vec *consulted)
{
	cleanup(freep) char *text = evidence_encode(snapshot, consulted);
	cleanup(arena_free) struct arena arena = {};
	int r;

	if (!text)
		return log_error(EFBIG, "cannot save %s, which %s; narrow the scope with --pid or --unit",
		                 path, too_large(&arena));
	r = file_replace(path, text, strlen(text), 0600, true);
	return r < 0 ? log_error(-r, "cannot save evidence as %s: %s", path, file_problem(r)) : 0;
}

static bool is_blank(const char *text, size_t size)
{
	while (size && text[size - 1] && strchr(" \t\r\n", text[size - 1]))
		size--;
	return !size;
}

static const char *syntax_problem(struct arena *arena, const char *text, size_t size,
                                  const json_error_t *error)
{
	if (is_blank(text, size))
		return "is empty";
	if (text_after(text, "\177ELF"))
		return "is not evidence; if it is a core file, use `why --core FILE`";
	if (size >= 2 &&
	    (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2) || !text[0] != !text[1]))
		return "is not in UTF-8: convert it with iconv, or copy it again as it was";
	if (!memmem(text, size, FORMAT_NAME, strlen(FORMAT_NAME)))
		return "is not evidence; " HINT;
	/* If the file is cut inside a UTF-8 character, the error is reported where that character begins. */
	if ((size_t)error->position + (json_error_code(error) == json_error_invalid_utf8 ? 3 : 0) >= size)
		return arena_printf(arena, "is cut off after %zu bytes", size);
	return arena_printf(arena, "is corrupt at line %d, column %d: %s", error->line, error->column,
	                    error->text);
}

static const char *header_problem(struct arena *arena, const json_t *document)
{
	json_int_t version = json_integer_value(json_object_get(document, "version"));

	if (json_object_get(document, "type") && json_object_get(document, "time"))
		return "holds the records that --json prints, and is not evidence; " HINT;
	if (!text_is(json_string_value(json_object_get(document, "format")), FORMAT_NAME))
		return "is not evidence; " HINT;
	if (version > FORMAT_VERSION)
		return arena_printf(
			arena,
			"has format version %lld, and this hangsnoop reads up to version %d: use a newer one",
			version, FORMAT_VERSION);
	return version < 1 ? "is corrupt: its version is missing, or not a whole number from 1" : NULL;
}

const char *evidence_parse(struct arena *arena, const char *text, size_t size, struct snapshot *ret)
{
	size_t mark = strlen(BYTE_ORDER_MARK);
	cleanup(json_decrefp) json_t *document = NULL;
	const char *problem;
	json_error_t error;

	*ret = (struct snapshot){};
	if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
		text += mark;
		size -= mark;
	}
	if (!is_within_limits(text, size))
		return too_large(arena);
	/* Parse only the first value, so that a file of several --json records gets a better message
	 * than a syntax error. */
	document = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK, &error);
	problem = document ? header_problem(arena, document) : syntax_problem(arena, text, size, &error);
	if (problem)
		return problem;
	if (!is_blank(text + error.position, size - error.position))
		return arena_printf(arena, "is corrupt: something follows its end, at byte %d",
		                    error.position);
	document_upgrade(document);
	problem = snapshot_decode(document, ret);
	if (!problem)
		return NULL;
	problem = arena_printf(arena, "is corrupt: %s", problem);
	snapshot_free(ret);
	return problem;
}

int evidence_load(const char *path, struct snapshot *ret)
{
	cleanup(arena_free) struct arena arena = {};
	const char *problem;
	char *text;
	size_t size;
	int r = file_read(&arena, path, EVIDENCE_FILE_BYTES, &text, &size);

	if (r < 0 && r != -EFBIG)
		return log_error(-r, "cannot read %s: %s", path, file_problem(r));
	problem = r < 0 ? too_large(&arena) : evidence_parse(&arena, text, size, ret);
	return problem ? log_error(EBADMSG, "%s %s", path, problem) : 0;
}
