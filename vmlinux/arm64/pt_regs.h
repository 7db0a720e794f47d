/* The registers that the kernel saves on entry. */
#pragma once

/* Fixed by the ABI. libbpf's headers read a probe's arguments through it. */
struct user_pt_regs {
	unsigned long regs[31], sp, pc, pstate;
};

/* The kernel's own goes on with members that differ between versions. These first ones do not. */
struct pt_regs {
	unsigned long regs[31], sp, pc, pstate;
	unsigned long orig_x0;
	int syscallno;
};
