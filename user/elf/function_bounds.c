/* libdw can search this index too, but it returns only the range of one row of unwind rules, never that of
 * the whole function. */
#include "elf/function_bounds.h"

#include <dwarf.h>

#define FUNCTION_LIMIT 100000 /* glibc has about 4,000 */

/* Both are relative to the start of the index. */
struct function_bounds_entry {
	int32_t start;
	int32_t record;
};

static int load_index(const struct elf_file *file, uint64_t base, struct arena *arena,
                      struct function_bounds *ret)
{
	/* The version, and the encodings that every linker chooses. */
	static const uint8_t format[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
	                                 DW_EH_PE_datarel | DW_EH_PE_sdata4};
	struct {
		uint8_t format[sizeof(format)];
		int32_t records;
		uint32_t count;
	} header;
	struct function_bounds_entry *entries;
	int r = elf_file_read(file, base, &header, sizeof(header));

	if (r < 0)
		return r;
	if (memcmp(header.format, format, sizeof(format)) != 0 || !header.count ||
	    header.count > FUNCTION_LIMIT)
		return -ENOEXEC;
	entries = arena_array(arena, struct function_bounds_entry, header.count);
	*ret = (struct function_bounds){
		.file = file, .base = base, .entries = entries, .count = header.count};
	return elf_file_read(file, base + sizeof(header), entries, header.count * sizeof(*entries));
}

int function_bounds_load(const struct elf_file *file, struct arena *arena, struct function_bounds *ret)
{
	size_t count;
	const Elf64_Phdr *segments = elf_file_segments(file, &count);

	for (size_t i = 0; i < count; i++)
		if (segments[i].p_type == PT_GNU_EH_FRAME)
			return load_index(file, segments[i].p_vaddr, arena, ret);
	return -ENOENT;
}

static const struct function_bounds_entry *last_entry_up_to(const struct function_bounds *bounds,
                                                            uint64_t address)
{
	size_t low = 0, high = bounds->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (bounds->base + bounds->entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &bounds->entries[low - 1] : NULL;
}

int function_bounds_find(const struct function_bounds *bounds, uint64_t address, struct code_range *ret)
{
	struct record_head {
		uint32_t length, parent;
		int32_t start; /* relative to this field */
		uint32_t size;
	} head;
	const struct function_bounds_entry *entry = last_entry_up_to(bounds, address);
	const Elf64_Phdr *segment;
	uint64_t start, record;

	if (!entry)
		return -ENOENT;
	start = bounds->base + entry->start;
	record = bounds->base + entry->record;
	/* Decoding from a wrong start yields wrong boundaries, so the index and the record must agree. */
	if (elf_file_read(bounds->file, record, &head, sizeof(head)) < 0 ||
	    record + offsetof(struct record_head, start) + head.start != start ||
	    address - start >= head.size)
		return -ENOENT;
	segment = elf_file_segment_at(bounds->file, start, head.size);
	if (!segment || !(segment->p_flags & PF_X))
		return -ENOENT;
	*ret = (struct code_range){start, start + head.size};
	return 0;
}
