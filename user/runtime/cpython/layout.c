/* Finds a CPython interpreter and its layout. Even a stripped build exports the few symbols that it takes. */
#include "runtime/cpython/layout.h"

#include "base/text.h"

enum {
	/* `_Py_DebugOffsets` begins with a cookie, the version, and whether the build is free-threaded. */
	PUBLISHED_FREE_THREADED = 16,
	LARGEST_OFFSET = 1 << 24,
	RELEASE_CANDIDATE = 0xc,
	ACCESSOR_BYTES = 24
};

static const struct python_offsets known_versions[] = {
#include "runtime/cpython/layouts.inc"
};

/* Takes "python3.8", "libpython3.6m.so" and "_ssl.cpython-38-x86_64-linux-gnu.so". */
static int minor_in_name(const char *path)
{
	const char *rest = text_after(strstr(path_name(path), "python"), "python");

	if (text_after(rest, "2."))
		return -1;
	return (int)MIN(strtoul(text_after(rest, "3.") ?: text_after(rest, "-3") ?: "", NULL, 10), 99);
}

static const struct mapping *find_library(const struct language_search *search, int *ret_minor)
{
	const struct mapping *library = NULL;

	vec_foreach(mapping, &search->target->mappings) {
		const char *name = path_name(mapping->path);
		int minor = mapping->inode && !mapping->offset && !mapping->shared ? minor_in_name(name) : 0;

		if (minor && text_after(name, "libpython"))
			library = library ?: mapping;
		if (minor && (!*ret_minor || mapping == search->program || mapping == library))
			*ret_minor = minor;
	}
	return library;
}

static int find_in(struct language_search *search, const struct mapping *module)
{
	static const char *const names[] = {"_PyRuntime", "Py_Version", "PyCode_Type",
	                                    "PyInterpreterState_Head", NULL};
	struct python_layout *layout = search->layout;
	uint64_t addresses[ARRAY_SIZE(names)] = {};
	int r = module ? language_find_exports(search, module, names, addresses) : 0;

	search->module = module;
	layout->runtime = addresses[0];
	layout->version = addresses[1];
	layout->code_type = addresses[2];
	layout->head_function = addresses[3];
	return r ?: layout->head_function != 0;
}

/* A program can have the interpreter linked in. Its symbols are read only if a name hints at that. */
static int find(struct language_search *search)
{
	struct python_layout *layout = search->layout;
	const struct mapping *library = find_library(search, &layout->named_minor);
	bool is_hinted = layout->named_minor ||
	                 (search->program && strstr(path_name(search->program->path), "python"));

	if (is_hinted && search->process->is_32_bit) {
		search->module = library ?: search->program;
		return search->module != NULL;
	}
	return (is_hinted ? find_in(search, search->program) : 0) ?: find_in(search, library);
}

static bool read_published(struct memory *memory, struct python_layout *layout)
{
	int places[sizeof(struct python_states) / sizeof(int)];

	memcpy(places, &layout->at.published, sizeof(places));
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		uint64_t offset = memory_word(memory, layout->runtime + places[i]);

		if (offset > LARGEST_OFFSET)
			return false;
		places[i] = (int)offset;
	}
	memcpy(&layout->at.states, places, sizeof(places));
	return text_is(memory_text(memory, &memory->arena, layout->runtime, 8), "xdebugpy");
}

/* 3.6 does not export the head of its list, but a function that only returns it. */
static uint64_t find_head(struct reading *reading, uint64_t function)
{
	struct code_function code =
		reading_decode(reading, (struct code_range){function, function + ACCESSOR_BYTES});

	vec_foreach(step, &code.steps)
		if (step->effect == CODE_READ && step->target)
			return step->target;
	return 0;
}

/* A debug build, or another interpreter with CPython's API, fails this. */
static bool agrees_with_table(struct memory *memory, const struct python_layout *layout)
{
	uint64_t name = memory_word(memory, layout->code_type + layout->at.type_name);

	return layout->runtime && text_is(memory_text(memory, &memory->arena, name, 8), "code") &&
	       memory_word(memory, layout->code_type + layout->at.type_size) ==
	               (uint64_t)layout->at.code_size;
}

static const char *learn(struct reading *reading, void *opaque, const char **ret_version)
{
	struct memory *memory = &reading->memory;
	struct python_layout *layout = opaque;
	uint32_t version = layout->version ? memory_int(memory, layout->version) : 0;
	int minor = version >> 24 == 3 ? (int)(version >> 16 & 0xff) : layout->named_minor;
	bool is_free_threaded = minor >= 13 && memory_word(memory, layout->runtime + PUBLISHED_FREE_THREADED);

	if (minor)
		*ret_version = minor < 0 ? "2"
		                         : arena_printf(reading->arena, "3.%d%s", minor,
		                                        is_free_threaded ? "t" : "");
	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++)
		if (known_versions[i].minor == minor &&
		    known_versions[i].is_free_threaded == is_free_threaded)
			layout->at = known_versions[i];
	if (!layout->at.minor || (version && (version >> 4 & 0xf) < RELEASE_CANDIDATE))
		return minor ? "this version's locks and frames are not read"
		             : "its version is unknown, so its locks and frames are not read";
	if (minor == 6)
		layout->runtime = find_head(reading, layout->head_function);
	if (!agrees_with_table(memory, layout) || (minor >= 13 && !read_published(memory, layout)))
		return "this build has an unusual layout, so its locks and frames are not read";
	return NULL;
}

const struct language_runtime cpython_runtime = {LANGUAGE_PYTHON, sizeof(struct python_layout), find, learn,
                                                 python_read_threads};
