#include "probe/libc/libc_probes.h"

#include <bpf/libbpf.h>
#include <pthread.h>
#include <sys/queue.h>

#include "libc_record.h"
#include "probe/libc/libc_ring.h"
#include "probe/loader.h"

#include "libc.skel.h"
#include "target/live/procfs.h"

/* One loaded BPF object for each libc build, however many files are copies of that build. */
struct build {
	LIST_ENTRY(build) others;
	struct libc_bpf *object;
	int attachments;
};

struct libc_attachment {
	struct build *build;
	struct bpf_link *links[LIBC_SITES];
	size_t count;
};

struct libc_probes {
	struct event_queue *queue;
	bool all_events;
	bool only_followed;
	LIST_HEAD(, build) builds;
	/* Owns the maps and the two programs that all builds share, so it is never unloaded early. */
	struct libc_bpf *first;
	struct libc_ring *ring;
	pthread_t preloader;
	struct libc_bpf *spare; /* loaded, but not yet assigned to a build */
};

DEFINE_CLEANUP(struct libc_bpf *, libc_bpf__destroy)

struct libc_probes *libc_probes_new(struct event_queue *queue, bool all_events, bool only_followed)
{
	struct libc_probes *probes = must(malloc(sizeof(*probes)));

	*probes = (struct libc_probes){queue, all_events, only_followed, .first = NULL};
	return probes;
}

static void await_preload(struct libc_probes *probes)
{
	if (probes->preloader)
		pthread_join(probes->preloader, NULL);
	probes->preloader = 0;
}

void libc_probes_free(struct libc_probes *probes)
{
	await_preload(probes);
	if (probes->ring)
		libc_ring_close(probes->ring);
	libc_bpf__destroy(probes->spare);
	for (struct build *build = LIST_FIRST(&probes->builds), *next; build; build = next) {
		next = LIST_NEXT(build, others);
		libc_bpf__destroy(build->object);
		free(build);
	}
	free(probes);
}

bool libc_can_be_probed(const struct libc_layout *layout)
{
	return layout->flag && layout->list_lock && layout->lock_parent.address &&
	       layout->unlock_parent.address;
}

static int load_first(struct libc_probes *probes, struct libc_bpf *object)
{
	int r = libc_bpf__load(object) ?: loader_check_globals(object->bss), sender;

	if (r < 0)
		return r;
	sender = bpf_program__fd(object->progs.sender);
	r = bpf_map__update_elem(object->maps.to_sender, &(uint32_t){0}, sizeof(uint32_t), &sender,
	                         sizeof(sender), BPF_ANY);
	if (r < 0)
		return r;
	object->links.process_exit = bpf_program__attach(object->progs.process_exit);
	if (!object->links.process_exit)
		return -errno;
	return libc_ring_open(probes->queue, bpf_map__fd(object->maps.records),
	                      bpf_map__fd(object->maps.lost), &probes->ring);
}

static int load_sharing(struct libc_bpf *object, const struct libc_bpf *first)
{
	int r = bpf_program__set_autoload(object->progs.sender, false)
	                ?: bpf_program__set_autoload(object->progs.process_exit, false);

	for (struct bpf_map *map = NULL; r == 0 && (map = bpf_object__next_map(object->obj, map));)
		if (!bpf_map__is_internal(map))
			r = bpf_map__reuse_fd(
				map, bpf_object__find_map_fd_by_name(first->obj, bpf_map__name(map)));
	return r ?: libc_bpf__load(object);
}

static int load_spare(struct libc_probes *probes)
{
	struct pid_namespace_id pids = loader_pid_namespace();
	cleanup(libc_bpf__destroyp) struct libc_bpf *object = NULL;
	struct bpf_object_open_opts options;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	object = libc_bpf__open_opts(&options);
	if (!object)
		return -errno;
	object->rodata->own_pidns_level = pids.level;
	object->rodata->own_pidns_inode = pids.inode;
	object->rodata->report_all = probes->all_events;
	object->rodata->only_followed = probes->only_followed;
	r = probes->first ? load_sharing(object, probes->first) : load_first(probes, object);
	if (r < 0)
		return r;
	probes->first = probes->first ?: object;
	probes->spare = take(object);
	return 0;
}

/* A failure is ignored here: the first attach repeats the load and reports it. */
static void *preload(void *probes)
{
	load_spare(probes);
	return NULL;
}

void libc_probes_preload(struct libc_probes *probes)
{
	/* Outside the host's PID namespace the programs need the namespace's depth, which is known only
	 * after the first look. */
	if (procfs_in_host_pid_namespace() && pthread_create(&probes->preloader, NULL, preload, probes))
		probes->preloader = 0;
}

static int find_build(struct libc_probes *probes, const struct libc_addresses *addresses, struct build **ret)
{
	int r;

	await_preload(probes);
	LIST_FOREACH(*ret, &probes->builds, others)
	if (!memcmp(&(*ret)->object->bss->libc, addresses, sizeof(*addresses)))
		return 0;
	r = probes->spare ? 0 : load_spare(probes);
	if (r < 0)
		return r;
	*ret = must(calloc(1, sizeof(**ret)));
	(*ret)->object = take(probes->spare);
	(*ret)->object->bss->libc = *addresses;
	LIST_INSERT_HEAD(&probes->builds, *ret, others);
	return 0;
}

int libc_probes_attach(struct libc_probes *probes, int fd, const struct libc_layout *layout, int pid,
                       struct libc_attachment **ret)
{
	const struct code_site sites[LIBC_SITES] = {layout->init_done, layout->lock_parent,
	                                            layout->unlock_parent, layout->unlock_child};
	static const char *const names[LIBC_SITES] = {"init_done", "lock", "unlock", "unlock_child"};
	struct libc_addresses addresses = {.flag = layout->flag,
	                                   .list_lock = layout->list_lock,
	                                   .fork_depth = layout->fork_depth,
	                                   .three_state = layout->three_state};
	/* Probe the child's unlock only where that is useful: a pid filter does not follow the child, and
	 * only a three-state flag can make a child keep the locks. */
	bool with_child = pid == EVERY_PROCESS && layout->three_state;
	struct libc_attachment *attachment;
	struct build *build;
	char path[32];
	int r;

	for (size_t site = 0; site < LIBC_SITES; site++) {
		addresses.sites[site] = sites[site].address;
		addresses.branches_on_flag[site] = sites[site].branches_on_flag;
	}
	r = find_build(probes, &addresses, &build);
	if (r < 0)
		return r;
	attachment = must(calloc(1, sizeof(*attachment)));
	attachment->build = build;
	build->attachments++;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	for (size_t site = 0; site < LIBC_SITES; site++) {
		struct bpf_link *link;

		if (!sites[site].address || (site == SITE_UNLOCK_CHILD && !with_child))
			continue;
		link = bpf_program__attach_uprobe(
			bpf_object__find_program_by_name(build->object->obj, names[site]), false, pid, path,
			sites[site].file_offset);
		if (!link) {
			r = -errno;
			libc_probes_detach(probes, attachment);
			return r;
		}
		attachment->links[attachment->count++] = link;
	}
	*ret = attachment;
	return 0;
}

void libc_probes_detach(struct libc_probes *probes, struct libc_attachment *attachment)
{
	struct build *build = attachment->build;

	for (size_t i = 0; i < attachment->count; i++)
		loader_remove_link(attachment->links[i]);
	free(attachment);
	if (--build->attachments || build->object == probes->first)
		return;
	LIST_REMOVE(build, others);
	libc_bpf__destroy(build->object);
	free(build);
}

void libc_probes_follow(struct libc_probes *probes, int pid, nsec_t start)
{
	struct process_key key = {pid, start / PROCESS_KEY_UNIT};

	await_preload(probes);
	if (probes->first)
		bpf_map__update_elem(probes->first->maps.followed, &key, sizeof(key), &pid, sizeof(pid),
		                     BPF_ANY);
}

void libc_probes_flush(struct libc_probes *probes)
{
	await_preload(probes);
	if (probes->ring)
		libc_ring_drain(probes->ring);
}
