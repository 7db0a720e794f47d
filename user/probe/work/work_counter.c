#include "probe/work/work_counter.h"

#include <bpf/bpf.h>

#include "probe/loader.h"

#include "work.skel.h"

struct work_counter {
	struct work_bpf *object;
	uint64_t lost;
};

static int load(struct work_counter *counter)
{
	struct pid_namespace_id own = loader_pid_namespace();
	struct bpf_object_open_opts options;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	counter->object = work_bpf__open_opts(&options);
	if (!counter->object)
		return -errno;
	counter->object->rodata->own_pidns_level = own.level;
	counter->object->rodata->own_pidns_inode = own.inode;
	return work_bpf__load(counter->object) ?: loader_check_globals(counter->object->bss) ?: work_bpf__attach(counter->object);
}

int work_counter_open(struct work_counter **ret)
{
	struct work_counter *counter = must(calloc(1, sizeof(*counter)));
	int r = load(counter);

	if (r < 0)
		work_counter_close(counter);
	else
		*ret = counter;
	return r;
}

void work_counter_close(struct work_counter *counter)
{
	if (counter)
		work_bpf__destroy(counter->object);
	free(counter);
}

int work_counter_add(struct work_counter *counter, int pid, struct metered_process process)
{
	return bpf_map_update_elem(bpf_map__fd(counter->object->maps.metered), &pid, &process, BPF_ANY);
}

int work_counter_drain(struct work_counter *counter, struct arena *arena, work_count_vec *ret)
{
	int map = bpf_map__fd(counter->object->maps.counts), r = 0;
	uint64_t lost_before = counter->lost;
	struct work_count found;

	/* A busy job keeps adding keys. */
	for (int i = 0; i < MOST_WORK_COUNTS && (r = bpf_map_get_next_key(map, NULL, &found.key)) == 0; i++) {
		r = bpf_map_lookup_elem(map, &found.key, &found.count)
		            ?: bpf_map_delete_elem(map, &found.key);
		if (r < 0)
			return r;
		vec_push(arena, ret, found);
	}
	counter->lost = counter->object->bss->lost;
	if (r < 0 && r != -ENOENT)
		return r;
	return counter->lost == lost_before ? 0 : -ENOSPC;
}
