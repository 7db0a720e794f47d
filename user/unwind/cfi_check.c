#include "unwind/cfi_check.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/text.h"

enum {
	LONGEST_PROGRAM = 256 << 10,
	MOST_SAVED_STATES = 256,
	/* Each offset in .eh_frame has a *mark*: MARK_FDE where a checked FDE starts, and at a CIE the size
	 * of its FDEs' addresses, with MARK_AUGMENTED if they have augmentation data. */
	MARK_FDE = 0x80,
	MARK_AUGMENTED = 0x40,
	MARK_SIZE = 0x0f,
};

/* The operands of each instruction: r is a register, n a LEB128 number, b a block, and a
 * digit that many bytes. */
static const char *const operands[DW_CFA_advance_loc] = {
	[DW_CFA_nop] = "",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rr",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "rn",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "rn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_AARCH64_negate_ra_state] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* Returns the position after the operand, or NULL if it is refused. Registers and the lengths of blocks
 * must fit in one byte. */
static const uint8_t *skip_operand(char kind, const uint8_t *at, const uint8_t *end)
{
	ptrdiff_t size = 1, left = end - at;

	if (left <= 0 || ((kind == 'r' || kind == 'b') && *at > INT8_MAX))
		return NULL;
	if (kind == 'b')
		size += *at;
	else if (kind == 'n')
		while (size < MIN(left, 10) && at[size - 1] > INT8_MAX)
			size++;
	else if (kind != 'r')
		size = kind - '0';
	return size <= left ? at + size : NULL;
}

static bool is_cheap_to_run(const uint8_t *at, const uint8_t *end)
{
	int saved_states = 0;

	if (!at || end - at > LONGEST_PROGRAM)
		return false;
	while (at && at < end) {
		uint8_t code = *at++;
		const char *kinds = code < DW_CFA_advance_loc                        ? operands[code]
		                    : code >= DW_CFA_offset && code < DW_CFA_restore ? "n"
		                                                                     : "";

		saved_states += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state);
		if (!kinds || saved_states > MOST_SAVED_STATES)
			return false;
		while (at && *kinds)
			at = skip_operand(*kinds++, at, end);
	}
	return at == end;
}

/* The size of an address in this encoding, or 0 unless it is 4 or 8, the two that compilers use. */
static size_t address_size(uint8_t encoding)
{
	if ((encoding & 0x70) == DW_EH_PE_aligned)
		return 0;
	encoding &= 0x07;
	return encoding == DW_EH_PE_udata4                                  ? 4
	       : encoding == DW_EH_PE_udata8 || encoding == DW_EH_PE_absptr ? 8
	                                                                    : 0;
}

/* Returns the CIE's mark, or 0 if the CIE is refused. */
static uint8_t mark_for(const Dwarf_CIE *cie)
{
	size_t at = 0, size = sizeof(uint64_t);

	if (cie->return_address_register > INT8_MAX ||
	    !is_cheap_to_run(cie->initial_instructions, cie->initial_instructions_end))
		return 0;
	if (!cie->augmentation[0])
		return size;
	if (cie->augmentation[0] != 'z')
		return 0;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		size_t encoded;

		if (strchr("SBG", *letter)) /* these have no data */
			continue;
		if (!strchr("PLR", *letter) || at >= cie->augmentation_data_size)
			return 0;
		encoded = address_size(cie->augmentation_data[at++]);
		if (*letter != 'L' && !encoded)
			return 0;
		at += *letter == 'P' ? encoded : 0;
		size = *letter == 'R' ? encoded : size;
	}
	return size | MARK_AUGMENTED;
}

static bool is_modest_fde(const Dwarf_FDE *fde, uint8_t cie_mark)
{
	ptrdiff_t addresses = 2 * (ptrdiff_t)(cie_mark & MARK_SIZE);
	const uint8_t *program;

	if (!addresses || fde->end - fde->start < addresses)
		return false;
	program = fde->start + addresses;
	return is_cheap_to_run(cie_mark & MARK_AUGMENTED ? skip_operand('b', program, fde->end) : program,
	                       fde->end);
}

static bool mark_entries(Elf *elf, Elf_Data *data, uint8_t *marks)
{
	const unsigned char *identity = elf64_getehdr(elf)->e_ident;
	Dwarf_CFI_Entry entry;
	Dwarf_Off at = 0, next;
	int r;

	for (; (r = dwarf_next_cfi(identity, data, true, at, &next, &entry)) == 0; at = next) {
		if (dwarf_cfi_cie_p(&entry))
			marks[at] = mark_for(&entry.cie);
		else if (entry.fde.CIE_pointer < at &&
		         is_modest_fde(&entry.fde, marks[entry.fde.CIE_pointer]))
			marks[at] = MARK_FDE;
		if (!marks[at])
			return false;
	}
	return r > 0;
}

/* Whether every entry of the index points at a checked FDE. `start` is the address of .eh_frame
 * relative to the index. */
static bool leads_to_marks(const Elf_Data *index, uint64_t start, const uint8_t *marks, size_t size)
{
	static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
	                                DW_EH_PE_datarel | DW_EH_PE_sdata4};
	int32_t header[3], entry[2];

	if (!index || !index->d_buf || index->d_size < sizeof(header))
		return false;
	memcpy(header, index->d_buf, sizeof(header));
	if (memcmp(header, usual, sizeof(usual)) != 0 || header[1] + sizeof(usual) != start ||
	    (uint32_t)header[2] > (index->d_size - sizeof(header)) / sizeof(entry))
		return false;
	for (int32_t i = 0; i < header[2]; i++) {
		memcpy(entry, (const uint8_t *)index->d_buf + sizeof(header) + i * sizeof(entry),
		       sizeof(entry));
		if (entry[1] - start >= size || marks[entry[1] - start] != MARK_FDE)
			return false;
	}
	return true;
}

bool screen_call_frames(Elf *elf, Elf_Scn *section)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	cleanup(freep) uint8_t *marks = NULL;
	bool indexed = false;

	if (!data || !data->d_buf)
		return false;
	marks = must(calloc(1, data->d_size + 1));
	if (!mark_entries(elf, data, marks))
		return false;
	for (Elf_Scn *index = NULL; (index = elf_nextscn(elf, index));) {
		Elf64_Shdr *header = elf64_getshdr(index);

		if (!text_is(sections_name(elf, header), ".eh_frame_hdr"))
			continue;
		/* libdw finds the index by name, so this hides it. libdw then reads
		 * .eh_frame from the start. */
		if (indexed ||
		    !leads_to_marks(elf_rawdata(index, NULL),
		                    elf64_getshdr(section)->sh_addr - header->sh_addr, marks, data->d_size))
			header->sh_name = UINT32_MAX;
		indexed = true;
	}
	return true;
}
