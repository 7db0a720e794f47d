/* One file's call frame information (CFI). libdw is asked to unwind one frame at a time, in the file's own
 * addresses. That lets every process that maps the file share this object, and keeps libdw from guessing
 * from a frame pointer. */
#pragma once

#include "arch/arch.h"
#include "elf/sections.h"
#include "model/registers.h"

enum cfi_kind {
	CFI_NONE,
	CFI_CALLED,    /* its return address is stored */
	CFI_JUMPED,    /* its return address is computed, as in old glibc's out-of-line locking */
	CFI_SIGNAL,    /* the kernel's signal frame */
	CFI_OUTERMOST, /* its return address is undefined */
};

/* How to unwind the frame at one address. */
struct cfi_rule {
	enum cfi_kind kind;
	uint64_t address;
	bool keeps_callee_saved;  /* the architecture's `missed_callee_saved` is unchanged in this frame */
	bool needs_frame_pointer; /* the frame is found through its frame pointer */
	bool is_leaf;             /* the return address is still in the link register */
	/* For code that has no CFI, and that its architecture recognises: */
	bool is_frameless;
	int saved_registers; /* of a signal frame: how far above the stack pointer they are */
};

struct cfi_memory {
	bool (*read_word)(void *context, uint64_t address, uint64_t *ret);
	void *context;
};

/* Returns NULL if the file has no usable CFI. The file must outlive the result. */
struct cfi *cfi_open(Elf *elf, const struct arch *arch);
void cfi_close(struct cfi *cfi);
/* How many bytes of memory it uses. */
uint64_t cfi_size(const struct cfi *cfi);
struct cfi_rule cfi_rule_at(struct cfi *cfi, uint64_t address);
/* `cfi` may be NULL. Replaces the registers with the caller's. Fails if its ip or sp cannot be known. */
bool cfi_step(struct cfi *cfi, const struct arch *arch, const struct cfi_rule *rule, struct cfi_memory memory,
              struct registers *registers);
