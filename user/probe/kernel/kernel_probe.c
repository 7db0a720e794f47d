#include "probe/kernel/kernel_probe.h"

#include <bpf/bpf.h>

#include "kernel_record.h"
#include "probe/loader.h"

#include "kernel.skel.h"

struct kernel_probe {
	struct kernel_bpf *object;
};

static int load(struct kernel_probe *probe)
{
	struct bpf_object_open_opts options;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	probe->object = kernel_bpf__open_opts(&options);
	r = probe->object ? kernel_bpf__load(probe->object) : -errno;
	r = r ?: loader_check_globals(probe->object->bss);
	if (r < 0)
		return r;
	probe->object->links.list_stacks = bpf_program__attach_iter(probe->object->progs.list_stacks, NULL);
	return probe->object->links.list_stacks ? 0 : -errno;
}

int kernel_probe_open(struct kernel_probe **ret)
{
	struct kernel_probe *probe = must(calloc(1, sizeof(*probe)));
	int r = load(probe);

	if (r < 0) {
		kernel_probe_close(probe);
		return r;
	}
	*ret = probe;
	return 0;
}

void kernel_probe_close(struct kernel_probe *probe)
{
	if (probe)
		kernel_bpf__destroy(probe->object);
	free(probe);
}

static int parse_stacks(FILE *output, struct arena *arena, struct table *ret)
{
	string_vec *frames = NULL;
	struct table names = {};
	char line[1024];

	for (;;) {
		uint64_t address;
		char *rest;

		if (!fgets(line, sizeof(line), output)) {
			/* The iterator gives up a read after a million tasks that print nothing. */
			if (!ferror(output) || (errno != EAGAIN && errno != EINTR))
				return ferror(output) ? -errno : 0;
			clearerr(output);
			continue;
		}
		address = strtoull(line, &rest, 16);
		if (*line != ' ') {
			frames = arena_new(arena, string_vec);
			table_set_number(arena, ret, address, frames);
			continue;
		}
		if (*rest == ' ')
			table_set_number(arena, &names, address,
			                 arena_strndup(arena, rest + 1, strcspn(rest + 1, "\n")));
		if (frames && table_get_number(&names, address))
			vec_push(arena, frames, table_get_number(&names, address));
	}
}

int kernel_probe_read_stacks(struct kernel_probe *probe, const uint64_t *tasks, size_t count,
                             struct arena *arena, struct table *ret)
{
	struct kernel_bpf__bss *shared = probe->object->bss;
	int fd = bpf_iter_create(bpf_link__fd(probe->object->links.list_stacks));
	cleanup(fclosep) FILE *output = NULL;

	if (fd < 0)
		return fd;
	output = must(fdopen(fd, "r"));
	memset(shared->wanted, 0, sizeof(shared->wanted));
	memset(shared->named, 0, sizeof(shared->named));
	for (size_t i = 0; i < count; i++)
		setbit(shared->wanted, wanted_task_bit(tasks[i]));
	return parse_stacks(output, arena, ret);
}

int kernel_probe_peek(struct kernel_probe *probe, uint64_t address, void *buffer, size_t size)
{
	uint64_t arguments[] = {address, size};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	int r = bpf_prog_test_run_opts(bpf_program__fd(probe->object->progs.peek), &run);

	if (r < 0 || !run.retval)
		return r < 0 ? r : -EFAULT;
	memcpy(buffer, probe->object->bss->peeked, size);
	return 0;
}
