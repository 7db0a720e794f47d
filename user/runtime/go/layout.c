#include "runtime/go/layout.h"

#include "base/file.h"
#include "base/text.h"
#include "elf/sections.h"
#include "runtime/go/functions.h"

/* The table of functions begins with a number, the size of the smallest instruction, and that of a pointer.
 */
#define MAGIC_1_18 0x08000000fffffff0
#define MAGIC_1_20 0x08000000fffffff1
#define HEADER_QUANTUM 6

enum {
	FEWEST_THREADS = 3, /* that the runtime starts before main() */
	OLDEST_MINOR = 18,
	BUILD_INFO_VERSION = 32, /* where its length is, and then its text */
	LARGEST_HEADER = 256,

	/* Words of the module data. 1.20 added two before the last ones. */
	MODULE_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILES = 7,
	MODULE_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTION_COUNT = 17,
	MODULE_TEXT = 22,
	MODULE_GLOBALS = 24,
	MODULE_BSS = 28,
	MODULE_BSS_END = 29,
	MODULE_GLOBALS_END = 31,
	MODULE_TYPES = 35,
	MODULE_FUNCTION_DATA = 38,
	MODULE_WORDS = 41,

	/* A type's descriptor. */
	TYPE_FLAGS = 20,
	HAS_EXTRA_STAR = 2,
	TYPE_KIND = 23,
	KIND_MASK = 31,
	KIND_POINTER = 22,
	KIND_STRUCT = 25,
	TYPE_NAME = 40,
	POINTER_TARGET = 48,
	STRUCT_FIELDS = 56,
	FIELD_SIZE = 24,
	MOST_FIELDS = 256
};

struct field {
	uint64_t offset;
	uint64_t type; /* 0 if there is no such field */
};

struct learner {
	struct memory *memory;
	struct go_layout *layout;
	bool offsets_are_doubled; /* in 1.18 */
	bool lacks_field;
};

static struct code_range section_range(Elf *elf, const char *name, uint64_t bias)
{
	const Elf64_Shdr *header = elf64_getshdr(sections_find(elf, name));

	return header ? (struct code_range){bias + header->sh_addr, bias + header->sh_addr + header->sh_size}
	              : (struct code_range){};
}

/* Go makes its system calls without a C library. This spares opening the file of every other program. */
static bool sleeps_in_own_code(const struct language_search *search)
{
	vec_foreach(thread, &search->process->threads) {
		const struct mapping *code =
			thread->record
				? mapping_find(&search->target->mappings,
		                               thread->record->registers[search->target->backend->arch
		                                                                 ->instruction_pointer])
				: NULL;

		if (code && code->inode == search->program->inode &&
		    wait_at_first_look(thread)->call_number >= 0)
			return true;
	}
	return false;
}

static int find(struct language_search *search)
{
	struct go_layout *layout = search->layout;
	bool may_be_go = search->program && search->process->threads.count >= FEWEST_THREADS &&
	                 sleeps_in_own_code(search);
	cleanup(closep) int fd = may_be_go ? target_open_mapping(search->target, search->program) : -1;
	cleanup(elf_endp) Elf *elf = NULL;
	GElf_Phdr segment = {};
	uint64_t bias;

	if (fd < 0)
		return may_be_go ? fd : 0;
	errno = 0;
	elf = sections_open(fd);
	if (!elf || !sections_find(elf, ".go.buildinfo"))
		return file_read_failure();
	for (int i = 0; gelf_getphdr(elf, i, &segment) && segment.p_type != PT_LOAD;)
		i++;
	bias = search->program->start - (segment.p_vaddr - segment.p_offset);
	layout->build_info = section_range(elf, ".go.buildinfo", bias).start;
	layout->sections[0] = section_range(elf, ".go.module", bias);
	layout->sections[1] = section_range(elf, ".noptrdata", bias);
	search->module = search->program;
	return file_read_failure() ?: 1;
}

static uint64_t magic_at(struct memory *memory, uint64_t header)
{
	return memory_word(memory, header) & ~(0xffULL << 8 * HEADER_QUANTUM);
}

/* The module data begins with the address of the table's header, and then of the names just after that. */
static bool find_module(struct memory *memory, struct code_range section, uint64_t words[MODULE_WORDS])
{
	uint64_t block[MEMORY_BLOCK / sizeof(uint64_t)], previous = 0;

	for (uint64_t at = section.start & -(uint64_t)MEMORY_BLOCK;
	     at < section.end && memory_read(memory, at, block, sizeof(block)); at += sizeof(block))
		for (size_t i = 0; i < ARRAY_SIZE(block); previous = block[i++])
			if (block[i] - previous - 1 < LARGEST_HEADER &&
			    (magic_at(memory, previous) | 1) == MAGIC_1_20)
				return memory_read(memory, at + 8 * i - 8, words,
				                   MODULE_WORDS * sizeof(*words));
	return false;
}

/* A name is a byte of flags, its length, and its text. */
static const char *name_at(struct memory *memory, uint64_t address)
{
	uint64_t next = address + 1;
	uint32_t length = go_next_number(memory, &next);

	return memory_text(memory, &memory->arena, next, length);
}

const char *go_type_name(struct memory *memory, const struct go_layout *layout, uint64_t type)
{
	const char *name = name_at(memory, layout->types + memory_int(memory, type + TYPE_NAME));

	return name + (*name && memory_byte(memory, type + TYPE_FLAGS) & HAS_EXTRA_STAR);
}

static int kind_of(struct memory *memory, uint64_t type)
{
	return memory_byte(memory, type + TYPE_KIND) & KIND_MASK;
}

static struct field field_of(struct learner *learner, uint64_t type, const char *name)
{
	struct memory *memory = learner->memory;
	uint64_t first = memory_word(memory, type + STRUCT_FIELDS);
	uint64_t count =
		kind_of(memory, type) == KIND_STRUCT ? memory_word(memory, type + STRUCT_FIELDS + 8) : 0;

	for (uint64_t at = first; at < first + MIN(count, MOST_FIELDS) * FIELD_SIZE; at += FIELD_SIZE)
		if (text_is(name_at(memory, memory_word(memory, at)), name))
			return (struct field){memory_word(memory, at + 16) >> learner->offsets_are_doubled,
			                      memory_word(memory, at + 8)};
	learner->lacks_field = true;
	return (struct field){};
}

static uint64_t target_of(struct learner *learner, struct field field)
{
	return kind_of(learner->memory, field.type) == KIND_POINTER
	               ? memory_word(learner->memory, field.type + POINTER_TARGET)
	               : 0;
}

/* The type that a function of the runtime allocates. */
static uint64_t type_in(struct go *go, const char *function, const char *name)
{
	struct code_function code = reading_decode(go->reading, go_find_function(go, function));

	vec_foreach(step, &code.steps)
		if (step->effect == CODE_POINT && kind_of(go->memory, step->target) == KIND_STRUCT &&
		    text_is(go_type_name(go->memory, go->at, step->target), name))
			return step->target;
	return 0;
}

static void learn_offsets(struct learner *learner, uint64_t g, uint64_t chan)
{
	struct go_layout *layout = learner->layout;
	struct field stack = field_of(learner, g, "stack"), saved = field_of(learner, g, "sched"),
		     m = field_of(learner, g, "m"), waiting = field_of(learner, g, "waiting");
	uint64_t sudog = target_of(learner, waiting);

	layout->g_stack_high = stack.offset + field_of(learner, stack.type, "hi").offset;
	layout->g_m = m.offset;
	layout->g_sp = saved.offset + field_of(learner, saved.type, "sp").offset;
	layout->g_pc = saved.offset + field_of(learner, saved.type, "pc").offset;
	layout->g_lr = saved.offset + field_of(learner, saved.type, "lr").offset;
	layout->g_syscallsp = field_of(learner, g, "syscallsp").offset;
	layout->g_syscallpc = field_of(learner, g, "syscallpc").offset;
	layout->g_status = field_of(learner, g, "atomicstatus").offset;
	layout->g_goid = field_of(learner, g, "goid").offset;
	layout->g_waitsince = field_of(learner, g, "waitsince").offset;
	layout->g_waiting = waiting.offset;
	layout->g_gopc = field_of(learner, g, "gopc").offset;
	layout->g_startpc = field_of(learner, g, "startpc").offset;
	layout->m_procid = field_of(learner, target_of(learner, m), "procid").offset;
	layout->sudog_g = field_of(learner, sudog, "g").offset;
	layout->sudog_elem = field_of(learner, sudog, "elem").offset;
	layout->sudog_c = field_of(learner, sudog, "c").offset;
	layout->sudog_waitlink = field_of(learner, sudog, "waitlink").offset;
	chan = target_of(learner, field_of(learner, sudog, "c")) ?: chan;
	layout->chan_elemtype = field_of(learner, chan, "elemtype").offset;
	layout->timer_size = memory_word(learner->memory, target_of(learner, field_of(learner, g, "timer")));
}

static void find_lists(struct go *go, struct go_layout *layout, struct code_range bss)
{
	struct code_function code = reading_decode(go->reading, go_find_function(go, "runtime.allgadd"));
	size_t count = 0;

	vec_foreach(step, &code.steps)
		if (step->effect == CODE_READ && step->width >= sizeof(uint64_t) &&
		    count < GO_LIST_CANDIDATES && code_range_holds(bss, step->target))
			layout->lists[count++] = step->target;
}

static void take_module(struct go_layout *layout, const uint64_t *words)
{
	size_t added = layout->is_before_1_20 ? 0 : 2;

	layout->names = words[MODULE_NAMES];
	layout->units = words[MODULE_UNITS];
	layout->files = words[MODULE_FILES];
	layout->values = words[MODULE_VALUES];
	layout->functions = words[MODULE_FUNCTIONS];
	layout->function_count = (uint32_t)(words[MODULE_FUNCTION_COUNT] - 1);
	layout->text = words[MODULE_TEXT];
	layout->globals = (struct code_range){words[MODULE_GLOBALS], words[MODULE_GLOBALS_END]};
	layout->types = words[MODULE_TYPES + added];
	layout->function_data = words[MODULE_FUNCTION_DATA + added];
}

static const char *learn(struct reading *reading, void *opaque, const char **ret_version)
{
	struct memory *memory = &reading->memory;
	struct go_layout *layout = opaque;
	struct go go = {reading, memory, &memory->arena, .at = layout};
	const char *version =
		text_after(name_at(memory, layout->build_info + BUILD_INFO_VERSION - 1), "go1.");
	int minor = (int)MIN(strtoul(version ?: "", NULL, 10), 999);
	struct learner learner = {memory, layout, .offsets_are_doubled = minor == OLDEST_MINOR};
	uint64_t words[MODULE_WORDS];

	if (minor)
		*ret_version = arena_printf(reading->arena, "1.%d", minor);
	if (!find_module(memory, layout->sections[0], words) &&
	    !find_module(memory, layout->sections[1], words))
		return "its table of functions has an unknown format, as before Go 1.18, so its goroutines "
		       "are not read";
	layout->is_before_1_20 = magic_at(memory, words[0]) == MAGIC_1_18;
	layout->quantum = memory_byte(memory, words[0] + HEADER_QUANTUM);
	take_module(layout, words);
	learn_offsets(&learner, type_in(&go, "runtime.malg", "runtime.g"),
	              type_in(&go, "runtime.makechan", "runtime.hchan"));
	find_lists(&go, layout, (struct code_range){words[MODULE_BSS], words[MODULE_BSS_END]});
	if (learner.lacks_field || !layout->lists[0])
		return "its runtime has an unknown layout, so its goroutines are not read";
	return NULL;
}

const struct language_runtime go_runtime = {LANGUAGE_GO, sizeof(struct go_layout), find, learn,
                                            go_read_threads};
