#include "probe/systemd/systemd_probes.h"

#include <bpf/libbpf.h>

#include "probe/loader.h"

#include "systemd.skel.h"

enum {
	MOST_LINKS = sizeof(((struct systemd_bpf *)NULL)->progs) / sizeof(struct bpf_program *)
};

struct systemd_probes {
	struct systemd_bpf *object;
	struct ring_buffer *ring;
	struct bpf_link *links[MOST_LINKS];
	size_t link_count;
	uint64_t lost;
	/* During a drain. */
	struct arena *arena;
	systemd_record_vec *records;
};

#define terminate(text) ((text)[sizeof(text) - 1] = '\0')

static int on_record(void *context, void *bytes, size_t size)
{
	struct systemd_probes *probes = context;
	struct systemd_record record = {};

	memcpy(&record, bytes, MIN(size, sizeof(record)));
	if (record.kind == SYSTEMD_JOB_ASKED) {
		terminate(record.request.job_path);
		terminate(record.request.method);
		terminate(record.request.sender);
		terminate(record.request.caller.program);
		terminate(record.request.caller.unit);
	}
	vec_push(probes->arena, probes->records, record);
	return 0;
}

static struct bpf_program *program_for(const struct systemd_probes *probes, const struct systemd_site *site)
{
	return bpf_object__find_program_by_name(probes->object->obj, site->function);
}

static int load(struct systemd_probes *probes, const struct systemd_library *library)
{
	struct pid_namespace_id pids = loader_pid_namespace();
	struct bpf_object_open_opts options;
	struct bpf_program *program;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	probes->object = systemd_bpf__open_opts(&options);
	if (!probes->object)
		return -errno;
	probes->object->rodata->own_pidns_level = pids.level;
	probes->object->rodata->own_pidns_inode = pids.inode;
	probes->object->rodata->layout = library->layout;
	bpf_object__for_each_program(program, probes->object->obj) bpf_program__set_autoload(program, false);
	vec_foreach(site, &library->sites)
		bpf_program__set_autoload(program_for(probes, site), true);
	r = systemd_bpf__load(probes->object) ?: loader_check_globals(probes->object->bss);
	if (r < 0)
		return r;
	probes->ring = ring_buffer__new(systemd_probes_fd(probes), on_record, probes, NULL);
	return probes->ring ? 0 : -errno;
}

int systemd_probes_attach(const struct systemd_library *library, struct systemd_probes **ret)
{
	cleanup(systemd_probes_detachp) struct systemd_probes *probes = must(calloc(1, sizeof(*probes)));
	int r = load(probes, library);

	if (r < 0)
		return r;
	vec_foreach(site, &library->sites) {
		struct bpf_link *link = bpf_program__attach_uprobe(program_for(probes, site), false, 1,
		                                                   library->path, site->offset);

		if (!link)
			return -errno;
		probes->links[probes->link_count++] = link;
	}
	*ret = take(probes);
	return 0;
}

void systemd_probes_detach(struct systemd_probes *probes)
{
	for (size_t i = 0; i < probes->link_count; i++)
		loader_remove_link(probes->links[i]);
	loader_await_removals();
	ring_buffer__free(probes->ring);
	systemd_bpf__destroy(probes->object);
	free(probes);
}

int systemd_probes_fd(const struct systemd_probes *probes)
{
	return bpf_map__fd(probes->object->maps.records);
}

bool systemd_probes_are_urgent(const struct systemd_probes *probes)
{
	return __atomic_exchange_n(&probes->object->bss->urgent, false, __ATOMIC_ACQ_REL);
}

uint64_t systemd_probes_drain(struct systemd_probes *probes, struct arena *arena, systemd_record_vec *records)
{
	uint64_t before = probes->lost;

	probes->arena = arena;
	probes->records = records;
	ring_buffer__consume(probes->ring);
	probes->lost = __atomic_load_n(&probes->object->bss->lost, __ATOMIC_ACQUIRE);
	return probes->lost - before;
}
