/* All that differs between processor architectures, as one table for each. The table is chosen at run time,
 * by an ELF file's machine type or by the host. So one build can read what comes from
 * another architecture. */
#pragma once

#include <linux/types.h>

#include "arch/code.h"
#include "arch/core_layout.h"
#include "arch/kernel_map.h"
#include "model/registers.h"
#include "model/syscall.h"
#include "task_record.h"

/* How programs make system calls. */
struct syscall_abi {
	const enum syscall_id *ids; /* by the call's number */
	size_t count;
	int argument_registers[6];
};

/* glibc's `struct pthread`, by offsets from its start. Debuggers rely on them, and they have not changed. */
struct thread_block_layout {
	int tid;
	int robust_list;
	/* Words that point into the block itself, by which a block is recognised. */
	struct {
		int at, to;
	} own_pointers[2];
	int alignment;
	int size;     /* roughly: it grows from version to version */
	int musl_tid; /* where musl's has the id, from 1.2.2 */
};

/* Slots of HotSpot's frames, in bytes below the frame pointer. Its table of structures does not have them. */
struct hotspot_slots {
	int position;      /* in an interpreted frame, from Java 9: the address of the current bytecode */
	int entry_wrapper; /* where the JVM calls Java code */
};

/* Registers are given by their DWARF numbers. */
struct arch {
	const char *name; /* as `uname -m` prints it */
	int elf_machine;
	unsigned relative_relocation;

	int register_count;
	int stack_pointer;
	int instruction_pointer;
	int frame_pointer;
	int link_register;         /* where a call puts the return address; -1 if that is the stack */
	int missed_callee_saved;   /* a callee-saved register that libdw wrongly treats as clobbered; or -1 */
	const int *perf_registers; /* the number by which perf events know each register */

	uint64_t pointer_tag;        /* the bits of a pointer that the processor ignores */
	bool signs_return_addresses; /* in the bits above the address */
	struct thread_block_layout thread_block;
	struct hotspot_slots hotspot;

	const struct syscall_abi *syscalls;
	const struct syscall_abi *compat_syscalls; /* of 32-bit programs */
	const struct step_decoder_ops *step_decoder;
	const struct frame_code_ops *frame_code;
	struct kernel_map (*kernel_map)(struct kernel_samples samples);
	const struct core_layout *core;
};

extern const struct arch arch_x86_64, arch_arm64;

const struct arch *arch_of_host(void);
/* NULL for an architecture that has no table. */
const struct arch *arch_of_elf_machine(int machine);

enum syscall_id arch_syscall_id(const struct syscall_abi *abi, int number);
/* The registers in a record. /proc does not show the link register, so `earlier`, if it is given and found
 * the thread at the same place, supplies that. */
struct registers arch_registers_of(const struct arch *arch, const struct task_record *record,
                                   const struct task_record *earlier);
/* The call that a thread is in, from the registers in its record. */
struct syscall arch_syscall_of(const struct arch *arch, const struct task_record *record);
