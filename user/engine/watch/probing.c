#include "engine/watch/probing.h"

#include "base/clock.h"
#include "collect/process/process_reader.h"
#include "engine/watch/probe_hazard.h"
#include "probe/loader.h"

/* How long an unused libc keeps its probes. A probe keeps its file's mount busy, but a libc that was just in
 * use is likely to be used again. */
#define KEPT_UNUSED (10 * SECOND)
#define RETRY_AFTER MINUTE
enum {
	MOST_PLACEMENTS = 128 /* each holds up to eight descriptors */
};

struct placement {
	int serial;
	int pid; /* or EVERY_PROCESS */
	nsec_t start;
	const char *path;
	struct libc_attachment *attachment; /* NULL if attaching failed */
	int error;
	int blocker;         /* the pid that makes attaching unsafe */
	const char *problem; /* why the file itself cannot be probed */
	nsec_t tried;
	nsec_t wanted;
	bool permanent;
};

void probing_open(struct probing *probing, struct event_queue *queue, const struct settings *settings)
{
	*probing = (struct probing){
		.probes = libc_probes_new(queue, settings->all_events,
	                                  settings_are_scoped(settings) && !settings->units.count)};
	if (settings->probes == PROBES_ALL || (settings->probes == PROBES_AUTO && settings->libcs.count))
		libc_probes_preload(probing->probes);
}

void probing_close(struct probing *probing)
{
	vec_foreach(placement, &probing->placements)
		if (placement->attachment)
			libc_probes_detach(probing->probes, placement->attachment);
	libc_probes_free(probing->probes);
	arena_free(&probing->arena);
}

static struct placement *find(const struct probing *probing, int serial, int pid, nsec_t start)
{
	vec_foreach(placement, &probing->placements)
		if (placement->serial == serial &&
		    (placement->pid == EVERY_PROCESS || (placement->pid == pid && placement->start == start)))
			return placement;
	return NULL;
}

static void attach(struct probing *probing, struct scanner *scanner, struct placement *placement, int fd,
                   const struct libc_layout *layout)
{
	placement->tried = clock_now();
	placement->blocker = probe_hazard_find(scanner, placement->serial);
	placement->error = placement->blocker ? -EBUSY
	                   : fd < 0           ? fd
	                            : libc_probes_attach(probing->probes, fd, layout, placement->pid,
	                                                 &placement->attachment);
}

static void place(struct probing *probing, struct scanner *scanner, struct placement placement, int fd,
                  struct libc_layout layout)
{
	placement.path = arena_strdup(&probing->arena, placement.path);
	placement.wanted = clock_now();
	if (libc_can_be_probed(&layout))
		attach(probing, scanner, &placement, fd, &layout);
	else
		placement.problem = arena_strdup(&probing->arena,
		                                 *layout.problem ? layout.problem : "it has no race to show");
	if (!target_is_gone(placement.error))
		vec_push(&probing->arena, &probing->placements, placement);
}

static void retry_file(struct probing *probing, struct scanner *scanner, struct placement *placement)
{
	const struct libc_entry *entry;
	cleanup(closep) int fd = libc_catalogue_open(&scanner->collector.libcs, placement->path, &entry);
	struct libc_layout layout = fd < 0 ? (struct libc_layout){} : entry->layout;

	placement->serial = fd < 0 ? 0 : entry->serial;
	attach(probing, scanner, placement, libc_can_be_probed(&layout) ? fd : -ESTALE, &layout);
}

int probing_add_file(struct probing *probing, struct scanner *scanner, const char *path)
{
	const struct libc_entry *entry;
	cleanup(closep) int fd = libc_catalogue_open(&scanner->collector.libcs, path, &entry);

	if (fd < 0)
		return fd;
	if (scanner->iterator && scanner->settings->probes != PROBES_OFF &&
	    !find(probing, entry->serial, EVERY_PROCESS, 0))
		place(probing, scanner,
		      (struct placement){entry->serial, EVERY_PROCESS, .path = path, .permanent = true}, fd,
		      entry->layout);
	return 0;
}

static bool can_still_race(const struct process *process)
{
	return process->libc.three_state && process->libc.list_lock && process_live_threads(process) > 1;
}

/* When watching a whole host, skips processes younger than the settle time: most exit before then, and
 * are not worth reading. */
static void read_libcs(struct probing *probing, struct scanner *scanner)
{
	struct snapshot *snapshot = &scanner->snapshot;
	nsec_t settled = snapshot->origin.now + snapshot->suspended - snapshot->settle;
	cleanup(arena_free) struct arena arena = {};
	need_vec libcs = {}, flags = {};

	vec_foreach(process, &snapshot->processes)
		if (process->in_scope && !process->libc.fact.state && process_live_thread(process) &&
		    (snapshot->scoped || !probing->has_swept || process->start <= settled))
			vec_push(&arena, &libcs, (struct need){NEED_LIBC, .pid = process->pid});
	collect(&scanner->collector, snapshot, &libcs, scanner->deadline);
	vec_foreach(process, &snapshot->processes)
		if (scanner->settings->probes == PROBES_AUTO && process->in_scope &&
		    can_still_race(process) && !process->fork_locks.fact.state)
			vec_push(&arena, &flags, (struct need){NEED_FORK_LOCKS, .pid = process->pid});
	collect(&scanner->collector, snapshot, &flags, scanner->deadline);
}

static int open_libc_of(struct scanner *scanner, struct process *process)
{
	cleanup(process_reader_close) struct process_reader reader =
		process_reader_open(&scanner->collector, process);
	int r = target_read_mappings(&reader.target);
	const struct mapping *mapping = r < 0 ? NULL : mapping_find_libc(&reader.target.mappings);

	return mapping ? target_open_mapping(&reader.target, mapping) : r ?: -ESRCH;
}

static void probe_process(struct probing *probing, struct scanner *scanner, struct process *process)
{
	int pid = scanner->settings->probes == PROBES_ALL ? EVERY_PROCESS : process->pid;
	struct placement *placement = find(probing, process->libc.serial, pid, process->start);
	const struct libc_entry *entry = libc_catalogue_find(&scanner->collector.libcs, process->libc.serial);
	cleanup(closep) int fd = -1;

	if (placement)
		placement->wanted = scanner->snapshot.origin.now;
	if (placement || !entry || !libc_can_be_probed(&entry->layout) || clock_now() >= scanner->deadline)
		return;
	if (probing->placements.count >= MOST_PLACEMENTS) {
		scanner_add_gap(
			scanner,
			(struct gap){GAP_LIMIT, "libc probes",
		                     .detail = "more libcs or processes want probes than are allowed: "
		                               "a leak in the rest is still found, without a timeline"});
		return;
	}
	fd = open_libc_of(scanner, process);
	/* The process may have called exec since its libc was examined, and a probe at a wrong
	 * offset would corrupt it. */
	if (fd >= 0 && (libc_catalogue_add(&scanner->collector.libcs, process->pid, fd, &entry) < 0 ||
	                entry->serial != process->libc.serial))
		return;
	place(probing, scanner,
	      (struct placement){entry->serial, pid, process->start, .path = process->libc.path}, fd,
	      entry->layout);
}

static bool is_stale(const struct placement *placement, nsec_t now)
{
	return !placement->permanent && (placement->blocker || placement->wanted + KEPT_UNUSED < now ||
	                                 (placement->error && placement->tried + RETRY_AFTER < now));
}

static void drop_stale(struct probing *probing, struct scanner *scanner)
{
	struct probing kept = {probing->probes, .has_swept = true};

	vec_foreach(placement, &probing->placements) {
		if (!is_stale(placement, scanner->snapshot.origin.now) ||
		    (placement->attachment && probe_hazard_find(scanner, placement->serial))) {
			placement->path = arena_strdup(&kept.arena, placement->path);
			placement->problem = arena_strdup(&kept.arena, placement->problem);
			vec_push(&kept.arena, &kept.placements, *placement);
		} else if (placement->attachment) {
			libc_probes_detach(probing->probes, placement->attachment);
		}
	}
	arena_free(&probing->arena);
	*probing = kept;
}

static void add_gap(struct scanner *scanner, const struct placement *placement)
{
	cleanup(arena_free) struct arena arena = {};
	bool of_bpf = !placement->problem && !placement->blocker;
	const char *cause = placement->blocker ? arena_printf(&arena, "that could stall every fork on the host while pid %d is in D state", placement->blocker)
	                                       : placement->problem ?: strerror(-placement->error);

	scanner_add_gap(
		scanner,
		(struct gap){
			of_bpf ? GAP_BPF : GAP_LIBC, placement->path,
			arena_printf(&arena, "it is not probed (%s), so its forks give no timeline", cause),
			.remedy = of_bpf ? loader_remedy(placement->error) : NULL});
}

static void follow_scope(struct probing *probing, const struct scanner *scanner)
{
	const struct snapshot *snapshot = &scanner->snapshot;
	int own_pid = scanner->settings->own_children ? getpid() : 0;

	vec_foreach(process, &snapshot->processes) {
		const struct process *parent =
			process->in_scope ? snapshot_find_process(snapshot, process->parent) : NULL;

		if (process->pid == own_pid ||
		    (process->in_scope && process->parent != own_pid && !(parent && parent->in_scope)))
			libc_probes_follow(probing->probes, process->pid, process->start);
	}
}

static void forget_unused_libcs(const struct probing *probing, struct scanner *scanner)
{
	struct libc_catalogue *catalogue = &scanner->collector.libcs;
	struct libc_entry *entry;

	vec_foreach(process, &scanner->snapshot.processes)
		if ((entry = libc_catalogue_find(catalogue, process->libc.serial)))
			entry->in_use = true;
	vec_foreach(placement, &probing->placements)
		if ((entry = libc_catalogue_find(catalogue, placement->serial)))
			entry->in_use = true;
	libc_catalogue_sweep(catalogue);
}

/* Until the command calls exec it maps our own libc, which it may never use. */
static bool is_held_back(const struct scanner *scanner, const struct process *process)
{
	return process->pid == scanner->settings->command && process->forked;
}

void probing_update(struct probing *probing, struct scanner *scanner)
{
	enum probe_mode mode = scanner->iterator ? scanner->settings->probes : PROBES_OFF;

	if (mode != PROBES_OFF)
		read_libcs(probing, scanner);
	vec_foreach(process, &scanner->snapshot.processes)
		if (process->in_scope && process->libc.serial && !is_held_back(scanner, process) &&
		    (mode == PROBES_ALL ||
		     (mode == PROBES_AUTO && can_still_race(process) &&
		      process->fork_locks.fact.state == FACT_KNOWN && process->fork_locks.flag < 1)))
			probe_process(probing, scanner, process);
	vec_foreach(placement, &probing->placements) {
		if (placement->permanent && placement->blocker)
			retry_file(probing, scanner, placement);
		if (!placement->attachment)
			add_gap(scanner, placement);
	}
	drop_stale(probing, scanner);
	if (scanner->snapshot.scoped)
		follow_scope(probing, scanner);
	forget_unused_libcs(probing, scanner);
}

void probing_describe(const struct probing *probing, struct arena *arena, string_vec *phrases)
{
	vec_foreach(placement, &probing->placements)
		if (placement->attachment)
			vec_push(arena, phrases,
			         placement->pid == EVERY_PROCESS
			                 ? arena_printf(arena, "uprobes on %s", placement->path)
			                 : arena_printf(arena, "uprobes on %s in pid %d", placement->path,
			                                placement->pid));
}
