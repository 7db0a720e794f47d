#include "systemd/job_layout.h"

#include <systemd/sd-bus-vtable.h>

#include "base/arena.h"

enum {
	MOST_DATA_BYTES = 4 << 20, /* systemd 257 has 0.3 MB */
	LARGEST_OFFSET = 4096,
	/* Job.unit follows Job.manager; its property has a getter and no offset, so the
	 * tables do not give it. */
	JOB_UNIT_OFFSET = 8
};

/* The words of an sd_bus_vtable entry. An entry's size depends on the version, and the table's
 * first entry gives it. */
enum {
	WORD_TYPE,
	WORD_ENTRY_SIZE,
	WORD_NAME = WORD_ENTRY_SIZE,
	WORD_SIGNATURE,
	WORD_OFFSET = 5,
	FEWEST_WORDS,
	MOST_WORDS = 16
};

enum property {
	JOB_ID,
	JOB_TYPE,
	JOB_STATE,
	UNIT_ID,
	UNIT_ACTIVE_STATE,
	PROPERTIES
};

static const struct {
	const char *name;
	const char *signature;
} properties[PROPERTIES] = {
	[JOB_ID] = {"Id", "u"},
	[JOB_TYPE] = {"JobType", "s"},
	[JOB_STATE] = {"State", "s"},
	[UNIT_ID] = {"Id", "s"},
	[UNIT_ACTIVE_STATE] = {"ActiveState", "s"},
};

struct vtable {
	bool has[PROPERTIES];
	uint64_t offsets[PROPERTIES];
};

static void read_text(const struct elf_file *file, uint64_t address, char *text, size_t size)
{
	ssize_t length = elf_file_read_some(file, address, text, size - 1);

	text[MAX(length, 0)] = '\0';
}

static void note_property(const struct elf_file *file, const uint64_t *entry, struct vtable *vtable)
{
	char name[16], signature[4];

	read_text(file, entry[WORD_NAME], name, sizeof(name));
	for (int i = 0; i < PROPERTIES; i++) {
		if (strcmp(name, properties[i].name) != 0)
			continue;
		read_text(file, entry[WORD_SIGNATURE], signature, sizeof(signature));
		if (strcmp(signature, properties[i].signature) == 0) {
			vtable->has[i] = true;
			vtable->offsets[i] = entry[WORD_OFFSET];
		}
	}
}

/* Returns how many words the table takes up; 1 if no table starts here. */
static size_t read_vtable(const struct elf_file *file, const uint64_t *words, size_t count,
                          struct vtable *vtable)
{
	size_t stride, at;

	if (count < FEWEST_WORDS || (uint8_t)words[WORD_TYPE] != _SD_BUS_VTABLE_START)
		return 1;
	stride = words[WORD_ENTRY_SIZE] / sizeof(*words);
	if (stride < FEWEST_WORDS || stride > MOST_WORDS)
		return 1;
	for (at = stride; at + stride <= count; at += stride) {
		uint8_t type = words[at + WORD_TYPE];

		if (type == _SD_BUS_VTABLE_PROPERTY)
			note_property(file, words + at, vtable);
		else if (type != _SD_BUS_VTABLE_METHOD && type != _SD_BUS_VTABLE_SIGNAL &&
		         type != _SD_BUS_VTABLE_WRITABLE_PROPERTY)
			break;
	}
	return at > stride ? at : 1;
}

/* Returns 0 if the offset is implausible for a field of this size. No field that we want is at offset 0. */
static unsigned field_offset(const struct vtable *vtable, enum property property, size_t size)
{
	uint64_t offset = vtable->offsets[property];

	return offset <= LARGEST_OFFSET && offset % size == 0 ? offset : 0;
}

static int search_segment(struct elf_file *file, const Elf64_Phdr *segment, struct systemd_layout *layout)
{
	uint64_t padding = -segment->p_vaddr % sizeof(uint64_t), start = segment->p_vaddr + padding;
	size_t count = (segment->p_filesz - MIN(padding, segment->p_filesz)) / sizeof(uint64_t),
	       relocation_count;
	const Elf64_Rela *relocations = elf_file_relocations(file, &relocation_count);
	cleanup(freep) uint64_t *words = must(calloc(count + 1, sizeof(*words)));
	int r = count ? elf_file_read(file, start, words, count * sizeof(*words)) : 0;

	if (r < 0)
		return r;
	for (size_t i = 0; i < relocation_count; i++) {
		uint64_t index = (relocations[i].r_offset - start) / sizeof(*words);

		if (ELF64_R_TYPE(relocations[i].r_info) == elf_file_arch(file)->relative_relocation &&
		    index < count)
			words[index] = relocations[i].r_addend;
	}
	for (size_t at = 0; at < count;) {
		struct vtable vtable = {};

		at += read_vtable(file, words + at, count - at, &vtable);
		if (vtable.has[JOB_TYPE]) {
			layout->job_id = field_offset(&vtable, JOB_ID, sizeof(uint32_t));
			layout->job_type = field_offset(&vtable, JOB_TYPE, sizeof(uint32_t));
			layout->job_state = field_offset(&vtable, JOB_STATE, sizeof(uint32_t));
		} else if (vtable.has[UNIT_ACTIVE_STATE]) {
			layout->unit_id = field_offset(&vtable, UNIT_ID, sizeof(uint64_t));
		}
	}
	return 0;
}

int systemd_layout_find(struct elf_file *file, struct systemd_layout *ret)
{
	struct systemd_layout layout = {.job_unit = JOB_UNIT_OFFSET};
	size_t count, budget = MOST_DATA_BYTES;
	const Elf64_Phdr *segments = elf_file_segments(file, &count);

	for (size_t i = 0; i < count; i++) {
		int r;

		if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W))
			continue;
		if (segments[i].p_filesz > budget)
			return -EFBIG;
		/* Halving the budget for each segment also limits how often the relocations are walked. */
		budget = MIN(budget - segments[i].p_filesz, budget / 2);
		r = budget ? search_segment(file, &segments[i], &layout) : -EFBIG;
		if (r < 0)
			return r;
	}
	if (!layout.job_id || !layout.job_type || !layout.job_state || !layout.unit_id ||
	    layout.job_id == layout.job_type || layout.job_id == layout.job_state ||
	    layout.job_type == layout.job_state)
		return -ENOENT;
	*ret = layout;
	return 0;
}
