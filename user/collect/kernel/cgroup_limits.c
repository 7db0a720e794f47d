/* The limits of cgroups as resources: io.max while it holds requests back, and memory.high. */
#include <math.h>
#include <sys/sysmacros.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"
#include "target/live/proc_text.h"

enum {
	MOST_GROUPS = 100000,
	MOST_POLICIES = 6 /* BLKCG_MAX_POLS */
};

static uint64_t place_of_bio(struct kernel_memory *memory, uint64_t bio)
{
	return bio + kernel_get(memory, bio, AT_BIO_SECTOR);
}

/* A number that changes whenever the first request in either direction is let go; 0 if none is held back. */
static uint64_t first_in_line(struct kernel_memory *memory, uint64_t group)
{
	uint64_t lists = kernel_member(memory, group, AT_THROTTLE_QUEUES), sum = 0;

	for (uint64_t list = lists; lists && list <= lists + LIST_HEAD_SIZE; list += LIST_HEAD_SIZE) {
		uint64_t node = kernel_first_in_list(memory, list);

		sum += place_of_bio(memory, kernel_get(memory, node, AT_QNODE_BIOS));
		if (kernel_has(memory, AT_QNODE_IOPS_BIOS))
			sum += place_of_bio(memory, kernel_get(memory, node, AT_QNODE_IOPS_BIOS));
	}
	return sum;
}

bool io_limit_read_counter(struct kernel_reader *reader, const struct resource *limit, uint64_t *ret)
{
	*ret = reader->memory.probe ? first_in_line(&reader->memory, limit->throttle_group) : 0;
	return reader->memory.probe;
}

/* Which slot a policy has depends on the order in which they were registered. */
static uint64_t throttle_group_of(struct kernel_memory *memory, uint64_t blkg, uint64_t throttle)
{
	uint64_t policies = kernel_member(memory, blkg, AT_BLKG_POLICIES);

	for (int i = 0; policies && i < MOST_POLICIES; i++) {
		uint64_t group = kernel_word(memory, policies + 8 * i);

		if (kernel_is_plain(memory, group) && kernel_get(memory, group, AT_THROTTLE_BLKG) == blkg &&
		    kernel_get(memory, group, AT_THROTTLE_DATA) == throttle)
			return group;
	}
	return 0;
}

/* The device's line of io.max, without the limits that are not set. NULL with cgroup v1. */
static const char *read_io_max(struct kernel_reader *reader, const char *cgroup, uint64_t device)
{
	char *text = kernel_reader_file(reader, "/sys/fs/cgroup%s/io.max", cgroup);
	char *line = text ? (char *)proc_field(text, arena_printf(&reader->arena, "%u:%u ", major(device),
	                                                          minor(device)))
	                  : NULL;
	string_vec limits = {};

	for (line = strsep(&line, "\n"); line;) {
		const char *limit = strsep(&line, " ");

		if (!text_ends(limit, "=max"))
			vec_push(&reader->arena, &limits, limit);
	}
	return limits.count ? text_join(&reader->arena, &limits, " ") : NULL;
}

int_vec resources_of_io_limits(struct kernel_reader *reader, uint64_t device)
{
	struct kernel_memory *memory = &reader->memory;
	uint64_t queue =
		kernel_get(memory, (uint64_t)table_get_number(&reader->disks, device), AT_DISK_QUEUE);
	uint64_t throttle = queue && kernel_has(memory, AT_QUEUE_THROTTLE)
	                            ? kernel_get(memory, queue, AT_QUEUE_THROTTLE)
	                            : 0;
	uint64_t head = throttle ? kernel_member(memory, queue, AT_QUEUE_GROUPS) : 0,
		 node = kernel_word(memory, head);
	int_vec limits = {};

	for (int i = 0; i < MOST_GROUPS && node && node != head; i++, node = kernel_word(memory, node)) {
		uint64_t blkg = kernel_container(memory, node, AT_BLKG_LIST),
			 group = throttle_group_of(memory, blkg, throttle);
		const char *cgroup =
			first_in_line(memory, group)
				? kernel_cgroup_path(
					  memory, kernel_get(memory, kernel_get(memory, blkg, AT_BLKG_BLKCG),
		                                             AT_BLKCG_CGROUP))
				: NULL;

		if (cgroup)
			vec_push(&reader->arena, &limits,
			         resource_add(reader,
			                      (struct resource){RESOURCE_IO_LIMIT, device, cgroup,
			                                        .source = read_io_max(reader, cgroup, device),
			                                        .throttle_group = group}));
	}
	return limits;
}

/* A throttled thread wakes every 2 s, so its own age says nothing. Its cgroup's pressure is a moving average,
 * which a stall that has lasted t seconds has brought to 1 - exp(-t / 60). */
static nsec_t exceeded_since(struct kernel_reader *reader, const char *cgroup)
{
	char *text = kernel_reader_file(reader, "/sys/fs/cgroup%s/memory.pressure", cgroup);
	const char *recent = text_after(text, "some avg10="),
		   *minute = recent ? strstr(recent, "avg60=") : NULL;
	double share =
		minute && strtod(recent, NULL) >= 90 ? strtod(minute + strlen("avg60="), NULL) / 100 : 0;

	return share > 0
	               ? MAX(reader->snapshot->origin.now + (nsec_t)(log(1 - MIN(share, 0.999)) * MINUTE), 1)
	               : 0;
}

static int add_memory_limit(struct kernel_reader *reader, const char *cgroup, const char *limit)
{
	vec_foreach(resource, &reader->view->resources)
		if (resource->kind == RESOURCE_MEMORY_LIMIT && text_is(resource->name, cgroup))
			return (int)(resource - reader->view->resources.items) + 1;
	return resource_add(reader, (struct resource){RESOURCE_MEMORY_LIMIT, .name = cgroup, .source = limit,
	                                              .exceeded_since = exceeded_since(reader, cgroup)});
}

/* Of the thread's cgroup and those above it, the kernel goes by the one that is furthest over its limit. */
int resource_of_memory_limit(struct kernel_reader *reader, int tid)
{
	char *text = kernel_reader_proc(reader, tid, "cgroup");
	char *cgroup =
		text ? arena_strdup(&reader->arena, proc_parse_cgroup(&reader->arena, text).path) : NULL;
	const char *worst = NULL, *worst_limit = NULL;
	double worst_ratio = 1;

	for (char *end = cgroup ? strrchr(cgroup, '/') : NULL; end; *end = 0, end = strrchr(cgroup, '/')) {
		const char *limit = kernel_reader_file(reader, "/sys/fs/cgroup%s/memory.high", cgroup),
			   *used = kernel_reader_file(reader, "/sys/fs/cgroup%s/memory.current", cgroup);
		double ratio = limit && used && !text_is(limit, "max")
		                       ? strtod(used, NULL) / (strtod(limit, NULL) + 1)
		                       : 0;

		if (ratio > worst_ratio) {
			worst = arena_strdup(&reader->arena, cgroup);
			worst_limit = limit;
			worst_ratio = ratio;
		}
	}
	return worst ? add_memory_limit(reader, worst, worst_limit) : 0;
}
