#include "probe/calls/cpu_sampler.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/arch.h"

enum {
	STACK_BYTES = 12 << 10,
	RING_BYTES = 128 << 10
};

struct cpu_sampler {
	int fd;
	struct perf_event_mmap_page *head; /* the ring follows this page */
};

static uint64_t register_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (int i = 0; i < arch->register_count; i++)
		mask |= 1ULL << arch->perf_registers[i];
	return mask;
}

static int open_event(int tid, nsec_t period, bool user_only)
{
	struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
	                                .size = PERF_ATTR_SIZE_VER3,
	                                .config = PERF_COUNT_SW_TASK_CLOCK,
	                                .sample_period = period,
	                                .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
	                                .exclude_kernel = user_only,
	                                .sample_regs_user = register_mask(arch_of_host()),
	                                .sample_stack_user = STACK_BYTES};
	int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int cpu_sampler_open(int tid, nsec_t period, struct cpu_sampler **ret)
{
	int fd = open_event(tid, period, false), r;
	void *pages;

	/* Without privilege, a thread can be sampled only while it is outside the kernel. */
	if (fd == -EACCES || fd == -EPERM)
		fd = open_event(tid, period, true);
	if (fd < 0)
		return fd;
	pages = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED) {
		r = -errno;
		close(fd);
		return r;
	}
	*ret = must(malloc(sizeof(**ret)));
	**ret = (struct cpu_sampler){fd, pages};
	return 0;
}

static void copy_out(const struct cpu_sampler *sampler, uint64_t at, void *buffer, size_t size)
{
	const char *ring = (const char *)sampler->head + getpagesize();
	size_t first = MIN(size, RING_BYTES - at % RING_BYTES);

	memcpy(buffer, ring + at % RING_BYTES, first);
	memcpy((char *)buffer + first, ring, size - first);
}

/* A sample is the ABI, the registers in perf's order, the room for the stack, the stack, and how much of that
 * room is filled. */
static void add_sample(const uint64_t *words, size_t count, struct arena *arena, capture_vec *captures)
{
	const struct arch *arch = arch_of_host();
	struct stack_capture capture = {.registers.known = (1ULL << arch->register_count) - 1};
	size_t stack = 2 + arch->register_count;
	uint64_t mask = register_mask(arch);

	if (count <= stack || words[0] != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (int i = 0; i < arch->register_count; i++)
		capture.registers.value[i] =
			words[1 + __builtin_popcountll(mask & ((1ULL << arch->perf_registers[i]) - 1))];
	capture.bytes = words + stack;
	capture.size = MIN(words[count - 1], (count - 1 - stack) * sizeof(*words));
	vec_push(arena, captures, capture);
}

int cpu_sampler_drain(struct cpu_sampler *sampler, struct arena *arena, capture_vec *captures)
{
	uint64_t end = __atomic_load_n(&sampler->head->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header header;
	int in_kernel = 0;

	for (uint64_t at = sampler->head->data_tail; at < end; at += header.size) {
		uint64_t *words;

		copy_out(sampler, at, &header, sizeof(header));
		if (header.size < sizeof(header))
			break;
		if (header.type != PERF_RECORD_SAMPLE)
			continue;
		in_kernel += (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
		words = arena_alloc(arena, header.size);
		copy_out(sampler, at + sizeof(header), words, header.size - sizeof(header));
		add_sample(words, (header.size - sizeof(header)) / sizeof(*words), arena, captures);
	}
	__atomic_store_n(&sampler->head->data_tail, end, __ATOMIC_RELEASE);
	return in_kernel;
}

void cpu_sampler_close(struct cpu_sampler *sampler)
{
	if (!sampler)
		return;
	munmap(sampler->head, getpagesize() + RING_BYTES);
	close(sampler->fd);
	free(sampler);
}
