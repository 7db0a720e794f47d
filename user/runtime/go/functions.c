#include "runtime/go/functions.h"

#include "base/text.h"

enum {
	/* A function's record. 1.20 added a word before its last four bytes. */
	RECORD_NAME = 4,
	RECORD_DEFERS = 12,
	RECORD_FRAME_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_TABLE_COUNT = 28,
	RECORD_UNIT = 32,
	RECORD_SIZE_1_18 = 40,
	RECORD_SIZE = 44,
	TABLE_OF_INLINING = 2,
	DATA_OF_INLINING = 3,

	MOST_INLINED = 32,
	MOST_SEARCHED = 16384
};

/* Where an inlined call's record has its function's name, and an address that stands for the call. */
static const struct inlining_format {
	uint64_t size, name, caller;
} inlining_1_18 = {20, 12, 16}, inlining_1_20 = {16, 4, 8};

struct function {
	struct code_range range;
	uint64_t record; /* 0 if there is none */
};

uint32_t go_next_number(struct memory *memory, uint64_t *address)
{
	uint32_t number = 0;

	for (int shift = 0; shift < 32; shift += 7) {
		uint8_t byte = memory_byte(memory, (*address)++);

		number |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

static uint64_t number_at(const struct go *go, uint64_t address)
{
	return (uint32_t)memory_int(go->memory, address);
}

/* The index is sorted, and has two numbers for each: where its code starts, and where its record is. */
static struct function function_by_index(const struct go *go, uint64_t index)
{
	uint64_t entry = go->at->functions + 8 * index;

	return (struct function){
		{go->at->text + number_at(go, entry), go->at->text + number_at(go, entry + 8)},
		go->at->functions + number_at(go, entry + 4)};
}

static struct function function_around(const struct go *go, uint64_t pc)
{
	uint64_t low = 0, high = go->at->function_count;
	struct function function;

	if (pc - go->at->text >= number_at(go, go->at->functions + 8 * high))
		return (struct function){};
	while (low + 1 < high) {
		uint64_t middle = low + (high - low) / 2;

		if (number_at(go, go->at->functions + 8 * middle) <= pc - go->at->text)
			low = middle;
		else
			high = middle;
	}
	function = function_by_index(go, low);
	return code_range_holds(function.range, pc) ? function : (struct function){};
}

static const char *text_at(struct go *go, uint64_t address)
{
	char *text = table_get_number(&go->texts, address);

	if (text || !memory_spend(go->memory, 128))
		return text ?: "";
	text = memory_text(go->memory, go->reading->arena, address, LONGEST_TEXT);
	table_set_number(go->scratch, &go->texts, address, text);
	return text;
}

/* Each of a function's tables is a list of changes to a value, each with the length of code that it is for.
 * Returns -1 if there is no value. */
static int64_t value_at(const struct go *go, const struct function *function, uint64_t table, uint64_t pc)
{
	uint64_t offset = number_at(go, table), next = go->at->values + offset, end = function->range.start;
	int64_t value = -1;

	while (offset && end <= pc) {
		uint32_t change = go_next_number(go->memory, &next),
			 length = go_next_number(go->memory, &next);

		if (!length && !change)
			return -1;
		value += without_zigzag(change);
		end += length * go->at->quantum;
	}
	return value;
}

static bool is_standard_library(const char *function)
{
	static const char *const packages[] = {"runtime",  "internal", "sync",    "syscall", "os",
	                                       "net",      "io",       "bufio",   "time",    "context",
	                                       "crypto",   "bytes",    "fmt",     "log",     "reflect",
	                                       "encoding", "testing",  "database"};

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++) {
		const char *rest = text_after(function, packages[i]);

		if (rest && (*rest == '.' || *rest == '/'))
			return true;
	}
	return false;
}

static void add_frame(struct go *go, struct go_site *site, const struct function *function, const char *name,
                      uint64_t pc)
{
	int64_t file = value_at(go, function, function->record + RECORD_FILES, pc);
	int64_t line = value_at(go, function, function->record + RECORD_LINES, pc);
	uint64_t unit = number_at(go, function->record + RECORD_UNIT);
	struct frame frame = {
		.function = name,
		.file = file < 0 ? NULL
	                         : text_at(go,
	                                   go->at->files + number_at(go, go->at->units + 4 * (unit + file))),
		.line = (int)MIN(MAX(line, 0), INT32_MAX),
		.language = LANGUAGE_GO,
		.is_library = is_standard_library(name)};

	vec_push(go->scratch, &site->frames, arena_copy(go->scratch, &frame, sizeof(frame)));
}

/* After a function's record come the offsets of its further tables, and then of its data. */
static void add_frames(struct go *go, struct go_site *site, const struct function *function, uint64_t pc)
{
	const struct inlining_format *format = go->at->is_before_1_20 ? &inlining_1_18 : &inlining_1_20;
	uint64_t tables = function->record + (go->at->is_before_1_20 ? RECORD_SIZE_1_18 : RECORD_SIZE);
	uint64_t table_count = number_at(go, function->record + RECORD_TABLE_COUNT);
	uint64_t calls =
		table_count > TABLE_OF_INLINING && memory_byte(go->memory, tables - 1) > DATA_OF_INLINING
			? number_at(go, tables + 4 * (table_count + DATA_OF_INLINING))
			: UINT32_MAX;
	int64_t index;

	while (calls != UINT32_MAX && site->frames.count < MOST_INLINED && memory_spend(go->memory, 128) &&
	       (index = value_at(go, function, tables + sizeof(uint32_t) * TABLE_OF_INLINING, pc)) >= 0) {
		uint64_t call = go->at->function_data + calls + index * format->size;

		add_frame(go, site, function, text_at(go, go->at->names + number_at(go, call + format->name)),
		          pc);
		pc = function->range.start + number_at(go, call + format->caller);
	}
	add_frame(go, site, function, site->name, pc);
}

static const char *name_of(struct go *go, const struct function *function)
{
	return text_at(go, go->at->names + number_at(go, function->record + RECORD_NAME));
}

const struct go_site *go_site_at(struct go *go, uint64_t pc)
{
	struct go_site *site = table_get_number(&go->sites, pc);
	struct function function = site ? (struct function){} : function_around(go, pc);
	int64_t size;

	if (!function.record || !memory_spend(go->memory, 512))
		return site;
	site = arena_new(go->scratch, struct go_site);
	site->pc = pc;
	site->function = function.range;
	site->name = name_of(go, &function);
	site->defers = number_at(go, function.record + RECORD_DEFERS);
	size = value_at(go, &function, function.record + RECORD_FRAME_SIZES, pc);
	site->frame_size = size < 0                               ? -1
	                   : go->reading->arch->link_register < 0 ? size + (int)sizeof(uint64_t)
	                                                          : size;
	add_frames(go, site, &function, pc);
	table_set_number(go->scratch, &go->sites, pc, site);
	return site;
}

const char *go_function_at(struct go *go, uint64_t entry)
{
	struct function function = function_around(go, entry);

	return function.record && function.range.start == entry ? name_of(go, &function) : NULL;
}

struct code_range go_find_function(struct go *go, const char *name)
{
	size_t size = MIN(strlen(name) + 1, LONGEST_TEXT);
	char found[LONGEST_TEXT];

	for (uint64_t i = 0; i < MIN(go->at->function_count, MOST_SEARCHED); i++) {
		struct function function = function_by_index(go, i);

		memory_read(go->memory, go->at->names + number_at(go, function.record + RECORD_NAME), found,
		            size);
		if (memcmp(found, name, size) == 0)
			return function.range;
	}
	return (struct code_range){};
}
