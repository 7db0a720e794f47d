#include "unwind/cfi.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "unwind/cfi_check.h"

/* libdw requires a pid and a tid. Any value will do, since our callbacks serve the step in progress. */
#define ANY_ID 1

struct cfi {
	Elf *elf;
	const struct arch *arch;
	Dwfl *session;
	Dwarf_CFI *table;
	uint64_t size;
	/* The step in progress. */
	uint64_t address;
	struct cfi_memory memory;
	const struct registers *callee;
	struct registers caller;
	int frames_seen;
};

static int give_elf(unused Dwfl_Module *module, void **user_data, unused const char *name,
                    unused Dwarf_Addr base, unused char **file_name, Elf **ret)
{
	struct cfi *cfi = *user_data;

	/* Take another reference, because libdw will drop one. */
	*ret = elf_begin(-1, ELF_C_READ, cfi->elf);
	return -1;
}

static int give_no_debug_file(unused Dwfl_Module *module, unused void **user_data, unused const char *name,
                              unused Dwarf_Addr base, unused const char *file_name, unused const char *link,
                              unused GElf_Word checksum, unused char **ret_name)
{
	return -1;
}

static pid_t list_no_threads(unused Dwfl *session, unused void *context, unused void **ret)
{
	return 0;
}

static bool give_thread(unused Dwfl *session, unused pid_t tid, void *context, void **ret)
{
	*ret = context;
	return true;
}

static bool give_word(unused Dwfl *session, Dwarf_Addr address, Dwarf_Word *ret, void *context)
{
	struct cfi *cfi = context;

	return cfi->memory.read_word(cfi->memory.context, address, ret);
}

static bool give_registers(Dwfl_Thread *thread, void *context)
{
	struct cfi *cfi = context;

	for (int i = 0; i < cfi->arch->register_count; i++)
		if (register_is_known(cfi->callee, i))
			dwfl_thread_state_registers(thread, i, 1, &cfi->callee->value[i]);
	dwfl_thread_state_register_pc(thread, cfi->address);
	return true;
}

static int take_caller(Dwfl_Frame *frame, void *context)
{
	struct cfi *cfi = context;
	int ip = cfi->arch->instruction_pointer;

	if (cfi->frames_seen++ == 0)
		return DWARF_CB_OK;
	for (int i = 0; i < cfi->arch->register_count; i++)
		if (dwfl_frame_reg(frame, i, &cfi->caller.value[i]) == 0)
			cfi->caller.known |= 1ULL << i;
	if (dwfl_frame_pc(frame, &cfi->caller.value[ip], NULL))
		cfi->caller.known |= 1ULL << ip;
	return DWARF_CB_ABORT;
}

/* The address at which libdw must believe that the file is mapped, so that its load bias is 0. */
static uint64_t first_address(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			return segment.p_vaddr & -segment.p_align;
	return 0;
}

static bool start_session(struct cfi *cfi)
{
	static const Dwfl_Callbacks files = {.find_elf = give_elf, .find_debuginfo = give_no_debug_file};
	static const Dwfl_Thread_Callbacks threads = {.next_thread = list_no_threads,
	                                              .get_thread = give_thread,
	                                              .memory_read = give_word,
	                                              .set_initial_registers = give_registers};
	Dwfl_Module *module;
	Dwarf_Addr bias;
	void **user_data;

	cfi->session = must(dwfl_begin(&files));
	module = dwfl_report_module(cfi->session, "", first_address(cfi->elf), INT64_MAX);
	if (!module || dwfl_report_end(cfi->session, NULL, NULL) != 0)
		return false;
	dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = cfi;
	cfi->table = dwfl_module_eh_cfi(module, &bias);
	return cfi->table && bias == 0 && dwfl_attach_state(cfi->session, cfi->elf, ANY_ID, &threads, cfi);
}

struct cfi *cfi_open(Elf *elf, const struct arch *arch)
{
	const Elf64_Ehdr *header = elf64_getehdr(elf);
	Elf_Scn *section = sections_find(elf, ".eh_frame");
	struct cfi *cfi;

	if (!section || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
	    !screen_call_frames(elf, section))
		return NULL;
	cfi = must(calloc(1, sizeof(*cfi)));
	cfi->elf = elf;
	cfi->arch = arch;
	cfi->size = elf64_getshdr(section)->sh_size;
	if (start_session(cfi))
		return cfi;
	cfi_close(cfi);
	return NULL;
}

void cfi_close(struct cfi *cfi)
{
	dwfl_end(cfi->session);
	free(cfi);
}

uint64_t cfi_size(const struct cfi *cfi)
{
	return cfi->size;
}

/* Refuses expressions that divide or loop. No compiler emits them in CFI, and libdw would trap on a
 * division that overflows. */
static bool is_harmless(const Dwarf_Op *operations, size_t count, bool defines_frame)
{
	for (size_t i = 0; i < count; i++)
		if (operations[i].atom == DW_OP_div || operations[i].atom == DW_OP_bra ||
		    (defines_frame && operations[i].atom == DW_OP_call_frame_cfa))
			return false;
	return true;
}

static enum cfi_kind classify_return(const Dwarf_Op *operations, size_t count)
{
	if (count == 0)
		return operations ? CFI_OUTERMOST : CFI_NONE;
	return operations[count - 1].atom == DW_OP_stack_value ? CFI_JUMPED : CFI_CALLED;
}

struct cfi_rule cfi_rule_at(struct cfi *cfi, uint64_t address)
{
	cleanup(freep) Dwarf_Frame *frame = NULL;
	struct cfi_rule rule = {.address = address};
	Dwarf_Op room[3], *operations;
	size_t count;
	bool signal;
	int column;

	if (!cfi || dwarf_cfi_addrframe(cfi->table, address, &frame) != 0)
		return rule;
	column = dwarf_frame_info(frame, NULL, NULL, &signal);
	if (column != (cfi->arch->link_register < 0 ? cfi->arch->instruction_pointer
	                                            : cfi->arch->link_register) ||
	    dwarf_frame_cfa(frame, &operations, &count) != 0 || !is_harmless(operations, count, true))
		return rule;
	rule.needs_frame_pointer = count == 1 && operations->atom == DW_OP_bregx &&
	                           operations->number == (Dwarf_Word)cfi->arch->frame_pointer;
	for (int i = 0; i < cfi->arch->register_count; i++) {
		if (dwarf_frame_register(frame, i, room, &operations, &count) != 0 ||
		    !is_harmless(operations, count, false))
			return rule;

		if (i == cfi->arch->missed_callee_saved)
			rule.keeps_callee_saved = count == 0;
	}
	if (dwarf_frame_register(frame, column, room, &operations, &count) != 0)
		return rule;
	rule.is_leaf = column == cfi->arch->link_register && !count && !operations;
	rule.kind = signal ? CFI_SIGNAL : rule.is_leaf ? CFI_CALLED : classify_return(operations, count);
	return rule;
}

/* The rule is known to exist, so libdw can fail to apply it only for lack of memory. It then looks for other
 * tables, which clears errno, and finally guesses from the frame pointer. If that happened, returns false
 * with errno set to ENOMEM. */
static bool apply_rule(struct cfi *cfi)
{
	const int earlier = errno, untouched = EDOM;

	errno = untouched;
	dwfl_getthread_frames(cfi->session, ANY_ID, take_caller, cfi);
	if (errno == 0 || errno == ENOMEM) {
		errno = ENOMEM;
		return false;
	}
	if (errno == untouched)
		errno = earlier;
	return true;
}

static bool leave_signal_frame(const struct arch *arch, int offset, struct cfi_memory memory,
                               struct registers *registers)
{
	uint64_t saved = registers->value[arch->stack_pointer] + offset;

	for (int i = 0; i < arch->register_count; i++) {
		if (!memory.read_word(memory.context, saved + i * sizeof(uint64_t), &registers->value[i]))
			return false;
		registers->known |= 1ULL << i;
	}
	return true;
}

bool cfi_step(struct cfi *cfi, const struct arch *arch, const struct cfi_rule *rule, struct cfi_memory memory,
              struct registers *registers)
{
	uint64_t needed;
	int kept;

	if (rule->kind == CFI_NONE || rule->kind == CFI_OUTERMOST)
		return false;
	if (rule->saved_registers)
		return leave_signal_frame(arch, rule->saved_registers, memory, registers);
	if (rule->is_frameless) {
		registers->value[arch->instruction_pointer] = registers->value[arch->link_register];
		return register_is_known(registers, arch->link_register);
	}
	needed = 1ULL << arch->instruction_pointer | 1ULL << arch->stack_pointer;
	kept = arch->missed_callee_saved;
	cfi->address = rule->address;
	cfi->memory = memory;
	cfi->callee = registers;
	cfi->caller = (struct registers){};
	cfi->frames_seen = 0;
	if (!apply_rule(cfi) || (cfi->caller.known & needed) != needed)
		return false;
	if (rule->keeps_callee_saved) {
		cfi->caller.value[kept] = registers->value[kept];
		cfi->caller.known |= registers->known & 1ULL << kept;
	}
	*registers = cfi->caller;
	return true;
}
