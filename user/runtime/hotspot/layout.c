#include "runtime/hotspot/layout.h"

#include "base/text.h"

enum {
	MOST_ROWS = 8192,
	MOST_ALTERNATIVES = 3,
	/* What that table does not describe, such as the interpreter's frames, is known up to here. */
	NEWEST_RELEASE = 25,
	RELEASE_8 = 25 /* Java 8 gives HotSpot's own version */
};

enum export {
	STRUCTS,
	STRUCT_STRIDE,
	STRUCT_TYPE,
	STRUCT_FIELD,
	STRUCT_IS_STATIC,
	STRUCT_OFFSET,
	STRUCT_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	CONSTANTS,
	CONSTANT_STRIDE,
	CONSTANT_NAME,
	CONSTANT_VALUE
};

static const char *const export_names[HOTSPOT_EXPORTS + 1] = {
	[STRUCTS] = "gHotSpotVMStructs",
	[STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[STRUCT_FIELD] = "gHotSpotVMStructEntryFieldNameOffset",
	[STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[CONSTANTS] = "gHotSpotVMIntConstants",
	[CONSTANT_STRIDE] = "gHotSpotVMIntConstantEntryArrayStride",
	[CONSTANT_NAME] = "gHotSpotVMIntConstantEntryNameOffset",
	[CONSTANT_VALUE] = "gHotSpotVMIntConstantEntryValueOffset",
};

#define AS_ROW(name, required, ...) {offsetof(struct hotspot_layout, name), required, {__VA_ARGS__}},
static const struct wanted {
	size_t member;
	bool is_required;
	const char *names[MOST_ALTERNATIVES];
} wanted_fields[] = {HOTSPOT_FIELDS(AS_ROW)};

#define AS_OPTION(name, flag) AS_ROW(name, false, flag)
static const struct wanted wanted_options[] = {HOTSPOT_OPTIONS(AS_OPTION)};

static int find(struct language_search *search)
{
	struct hotspot_layout *layout = search->layout;

	search->module = language_find_module(search, "libjvm.so");
	if (!search->module)
		return 0;
	return language_find_exports(search, search->module, export_names, layout->exports) ?: 1;
}

static const char *name_at(struct memory *memory, uint64_t address)
{
	return memory_text(memory, &memory->arena, memory_word(memory, address), 80);
}

static void note(struct memory *memory, struct table *values, const char *name, uint64_t value)
{
	table_set_string(&memory->arena, values, name, arena_copy(&memory->arena, &value, sizeof(value)));
}

static struct table read_tables(struct memory *memory, const struct hotspot_layout *layout)
{
	uint64_t at[HOTSPOT_EXPORTS], row;
	struct table values = {};

	for (size_t i = 0; i < HOTSPOT_EXPORTS; i++)
		at[i] = memory_word(memory, layout->exports[i]);
	row = at[STRUCTS];
	for (int i = 0; i < MOST_ROWS && memory_word(memory, row + at[STRUCT_TYPE]);
	     i++, row += at[STRUCT_STRIDE])
		note(memory, &values,
		     arena_printf(&memory->arena, "%s::%s", name_at(memory, row + at[STRUCT_TYPE]),
		                  name_at(memory, row + at[STRUCT_FIELD])),
		     memory_word(memory,
		                 row + at[memory_int(memory, row + at[STRUCT_IS_STATIC]) ? STRUCT_ADDRESS
		                                                                         : STRUCT_OFFSET]));
	row = at[TYPES];
	for (int i = 0; i < MOST_ROWS && memory_word(memory, row + at[TYPE_NAME]);
	     i++, row += at[TYPE_STRIDE])
		note(memory, &values, name_at(memory, row + at[TYPE_NAME]),
		     memory_word(memory, row + at[TYPE_SIZE]));
	row = at[CONSTANTS];
	for (int i = 0; i < MOST_ROWS && memory_word(memory, row + at[CONSTANT_NAME]);
	     i++, row += at[CONSTANT_STRIDE])
		note(memory, &values, name_at(memory, row + at[CONSTANT_NAME]),
		     (uint32_t)memory_int(memory, row + at[CONSTANT_VALUE]));
	return values;
}

static struct table read_options(struct memory *memory, const struct hotspot_layout *layout)
{
	uint64_t row = memory_word(memory, layout->flags), count = memory_word(memory, layout->flag_count);
	struct table addresses = {};

	for (uint64_t i = 0; i < MIN(count, MOST_ROWS); i++, row += layout->flag_size) {
		const char *name = name_at(memory, row + layout->flag_name);

		if (text_after(name, "Use"))
			note(memory, &addresses, name, memory_word(memory, row + layout->flag_address));
	}
	return addresses;
}

/* Returns the name of one that is required and missing, or NULL. */
static const char *fill_in(struct hotspot_layout *layout, const struct table *values,
                           const struct wanted *wanted, size_t count)
{
	const char *missing = NULL;

	for (const struct wanted *row = wanted; row < wanted + count; row++) {
		const uint64_t *value = NULL;

		for (size_t i = 0; !value && i < MOST_ALTERNATIVES; i++)
			value = table_get_string(values, row->names[i]);
		if (value)
			memcpy((char *)layout + row->member, value, sizeof(*value));
		else if (row->is_required)
			missing = row->names[0];
	}
	return missing;
}

static bool has_one_of_each(const struct hotspot_layout *layout)
{
	return (layout->first_thread || layout->thread_list) && (layout->code_heap || layout->code_heaps) &&
	       (layout->klass_fields || layout->klass_field_stream) &&
	       (layout->compiled_metadata || layout->blob_mutable_data);
}

static const char *learn(struct reading *reading, void *opaque, const char **ret_version)
{
	struct memory *memory = &reading->memory;
	struct hotspot_layout *layout = opaque;
	struct table values = read_tables(memory, layout);
	const char *missing = fill_in(layout, &values, wanted_fields, ARRAY_SIZE(wanted_fields));

	if (!layout->exports[STRUCTS])
		return "it is not HotSpot, so its locks and frames are not read";
	layout->release = memory_int(memory, layout->major_version);
	if (layout->code_heap)
		layout->release = layout->release == RELEASE_8 ? 8 : MIN(layout->release, 7);
	/* The table's own description and the version are filled in as the JVM starts. */
	if (!values.count || !layout->release) {
		memory->error = memory->error ?: -ESRCH;
		return NULL;
	}
	*ret_version = arena_printf(reading->arena, "%d", layout->release);
	if (layout->release < 8 || layout->release > NEWEST_RELEASE)
		return "this version's locks and frames are not read";
	if (missing || !has_one_of_each(layout))
		return arena_printf(reading->arena,
		                    "this build does not describe %s, so its locks and frames are not read",
		                    missing ?: "its threads, classes or compiled code");
	values = read_options(memory, layout);
	fill_in(layout, &values, wanted_options, ARRAY_SIZE(wanted_options));
	return NULL;
}

const struct language_runtime hotspot_runtime = {LANGUAGE_JAVA, sizeof(struct hotspot_layout), find, learn,
                                                 java_read_threads};
