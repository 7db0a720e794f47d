/* Reads where threads sleep inside the kernel, and the kernel's objects. Both programs run only when user
 * space asks. Neither takes a lock, so nothing that is stuck can hold them up. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "kernel_record.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	NAMED_SLOTS = 1024
};

__u8 wanted[WANTED_TASK_BITS / 8];
__u8 peeked[LARGEST_PEEK];

/* Printing a symbol searches kallsyms, and many blocked tasks share a few addresses. So only the first task
 * with an address prints its symbol. The slot remembers that task, since the iterator repeats one whose
 * output did not fit. */
struct named_address named[NAMED_SLOTS];

static __u64 frames[MOST_KERNEL_FRAMES];

static __always_inline void print_frame(struct seq_file *seq, __u64 task, __u64 address)
{
	struct named_address *slot = &named[(address ^ address >> 10) & (NAMED_SLOTS - 1)];

	if (slot->address == address && slot->task != task) {
		BPF_SEQ_PRINTF(seq, " %llx\n", address);
		return;
	}
	slot->address = address;
	slot->task = task;
	BPF_SEQ_PRINTF(seq, " %llx %pB\n", address, address);
}

/* Prints a line with the address of each wanted task, and an indented line for each of its frames. */
SEC("iter/task")
int list_stacks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct seq_file *seq = context->meta->seq;
	__u64 address = 0;
	__u32 bit;
	long size;

	/* The verifier allows no arithmetic on the pointer itself. */
	if (!task || bpf_probe_read_kernel(&address, sizeof(address), &(__u64){(__u64)task}))
		return 0;
	bit = wanted_task_bit(address);
	if (!(wanted[bit / 8] & 1 << bit % 8))
		return 0;
	size = bpf_get_task_stack(task, frames, sizeof(frames), 0);
	BPF_SEQ_PRINTF(seq, "%llx\n", address);
	for (int i = 0; i < MOST_KERNEL_FRAMES && i * 8L < size; i++)
		print_frame(seq, address, frames[i]);
	return 0;
}

/* Never attached. Its arguments are an address and a size, and it returns whether that could be read. */
SEC("raw_tp")
int peek(__u64 *arguments)
{
	__u64 size = arguments[1];

	return size <= LARGEST_PEEK && !bpf_probe_read_kernel(peeked, size, (void *)arguments[0]);
}
