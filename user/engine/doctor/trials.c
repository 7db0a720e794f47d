#include "engine/doctor/trials.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "collect/kernel/kernel_reader.h"
#include "collect/socket/networks.h"
#include "engine/scan/scanner.h"
#include "engine/scan/visibility.h"
#include "probe/libc/libc_probes.h"
#include "probe/loader.h"
#include "probe/systemd/systemd_trace.h"
#include "systemd/manager_query.h"

struct doctor {
	struct arena *arena;
	trial_vec *trials;
	struct scanner scanner;
};

static void works(struct doctor *doctor, const char *topic, const char *outcome)
{
	vec_push(doctor->arena, doctor->trials, (struct trial){topic, .outcome = outcome});
}

static void falls_short(struct doctor *doctor, const char *topic, struct gap gap)
{
	gap.subject = arena_strdup(doctor->arena, gap.subject);
	gap.detail = arena_strdup(doctor->arena, gap.detail);
	gap.remedy = arena_strdup(doctor->arena, gap.remedy);
	vec_push(doctor->arena, doctor->trials,
	         (struct trial){topic,
	                        text_is(topic, gap.subject)
	                                ? gap.detail
	                                : arena_printf(doctor->arena, "%s: %s", gap.subject, gap.detail),
	                        true, gap});
}

/* Attaches to a file of our own that nothing maps, so that no process is slowed. */
static int try_uprobes(void)
{
	const struct libc_layout layout = {.lock_parent.address = 1};
	cleanup(closep) int fd = memfd_create("hangsnoop", MFD_CLOEXEC);
	struct event_queue *queue = event_queue_new();
	struct libc_probes *probes = libc_probes_new(queue, false, true);
	struct libc_attachment *attachment = NULL;
	int r = fd < 0 || ftruncate(fd, getpagesize()) < 0
	                ? -errno
	                : libc_probes_attach(probes, fd, &layout, getpid(), &attachment);

	if (r == 0)
		libc_probes_detach(probes, attachment);
	libc_probes_free(probes);
	loader_await_removals();
	event_queue_free(queue);
	return r;
}

static void try_kernel(struct doctor *doctor)
{
	const struct scanner *scanner = &doctor->scanner;
	int r = scanner->iterator && scanner->settings->probes != PROBES_OFF ? try_uprobes() : 1;

	if (scanner->iterator)
		works(doctor, "BPF", "the task iterator gives each thread's wait, age and registers");
	vec_foreach(gap, &scanner->snapshot.gaps) {
		gap->blind = true;
		falls_short(doctor, gap->reason == GAP_BPF ? "BPF" : "processes", *gap);
	}
	if (r == 0)
		works(doctor, "uprobes", "they attach, so `watch` can give timelines");
	else if (r < 0)
		falls_short(
			doctor, "uprobes",
			(struct gap){GAP_BPF, "uprobes",
		                     arena_printf(doctor->arena,
		                                  "they do not attach (%s), so `watch` gives no timelines",
		                                  strerror(-r)),
		                     loader_remedy(r), .blind = true});
}

static void judge_libc(struct doctor *doctor, const char *path, const struct libc_layout *layout,
                       size_t users)
{
	const char *subject = arena_printf(doctor->arena, "%s (%s%s, in %zu process%s)", path,
	                                   layout->family == LIBC_GLIBC  ? "glibc "
	                                   : layout->family == LIBC_MUSL ? "musl"
	                                                                 : "unknown",
	                                   layout->version, users, users == 1 ? "" : "es");

	if (libc_can_be_probed(layout))
		works(doctor, "libc",
		      arena_printf(doctor->arena, "%s: its fork locks can be read and probed%s", subject,
		                   layout->three_state ? "; it can leak them, see `hangsnoop audit`" : ""));
	else
		falls_short(
			doctor, "libc",
			(struct gap){GAP_LIBC, subject,
		                     arena_printf(doctor->arena, "%s, so %s", layout->problem,
		                                  layout->family != LIBC_GLIBC
		                                          ? "a hang on its locks can only be suspected"
		                                  : layout->list_lock ? "it cannot be probed"
		                                                      : "a leak of fork's locks is not seen"),
		                     .blind = layout->family == LIBC_GLIBC && !layout->list_lock &&
		                              (layout->three_state || !*layout->version)});
}

static int try_libc_files(struct doctor *doctor)
{
	vec_foreach(path, &doctor->scanner.settings->libcs) {
		const struct libc_entry *entry;
		cleanup(closep) int fd = libc_catalogue_open(&doctor->scanner.collector.libcs, *path, &entry);

		if (fd < 0)
			return fd;
		judge_libc(doctor, *path, &entry->layout, 0);
	}
	return 0;
}

struct use {
	const struct process *first;
	size_t count;
};

static void read_libcs(struct doctor *doctor)
{
	struct scanner *scanner = &doctor->scanner;
	need_vec needs = {};

	vec_foreach(process, &scanner->snapshot.processes)
		if (process->in_scope && process_live_thread(process))
			vec_push(doctor->arena, &needs, (struct need){NEED_LIBC, .pid = process->pid});
	collect(&scanner->collector, &scanner->snapshot, &needs, scanner->deadline);
}

static void try_libcs_in_use(struct doctor *doctor)
{
	const struct libc_catalogue *catalogue = &doctor->scanner.collector.libcs;
	struct use *uses, unread = {};

	read_libcs(doctor);
	uses = arena_array(doctor->arena, struct use, catalogue->last_serial + 1);
	vec_foreach(process, &doctor->scanner.snapshot.processes) {
		struct use *use =
			process->libc.fact.state == FACT_KNOWN ? &uses[process->libc.serial] : &unread;

		if (process->in_scope && process_live_thread(process) &&
		    process->libc.fact.state != FACT_GONE)
			*use = (struct use){use->first ?: process, use->count + 1};
	}
	for (int serial = 1; serial <= catalogue->last_serial; serial++)
		if (uses[serial].count)
			judge_libc(doctor, uses[serial].first->libc.path,
			           &libc_catalogue_find(catalogue, serial)->layout, uses[serial].count);
	if (uses[0].count)
		falls_short(doctor, "libc",
		            (struct gap){GAP_LIBC,
		                         arena_printf(doctor->arena, "static programs (%zu, such as pid %d)",
		                                      uses[0].count, uses[0].first->pid),
		                         .detail = "a hang on their locks can only be suspected"});
	if (unread.count)
		falls_short(doctor, "processes",
		            (struct gap){GAP_PROCESS,
		                         arena_printf(doctor->arena, "%zu, such as pid %d", unread.count,
		                                      unread.first->pid),
		                         arena_printf(doctor->arena, "they cannot be read: %s",
		                                      strerror(unread.first->libc.fact.error ?: ETIMEDOUT)),
		                         gap_remedy(unread.first->libc.fact.error), .blind = true});
}

static const char *systemd_version(struct arena *arena)
{
	cleanup(sd_bus_close_unrefp) sd_bus *bus = NULL;
	cleanup(freep) char *version = NULL;

	if (bus_connect_system(&bus) == 0)
		sd_bus_get_property_string(bus, NULL, SYSTEMD_PATH, SYSTEMD_INTERFACE ".Manager", "Version",
		                           NULL, &version);
	return version ? arena_printf(arena, "version %s", version) : "it";
}

static void try_systemd(struct doctor *doctor)
{
	struct snapshot *snapshot = &doctor->scanner.snapshot;
	struct manager *manager = snapshot_system_manager(snapshot);
	struct need need = {NEED_JOBS, .pid = 1};
	const char *why_not, *remedy;

	if (!manager) {
		works(doctor, "systemd", "it is not PID 1 here, so there are no jobs to follow");
		return;
	}
	collect(&doctor->scanner.collector, snapshot, &(need_vec){&need, 1, 1}, doctor->scanner.deadline);
	if (manager->jobs_fact.state != FACT_KNOWN) {
		manager->last_error = manager->last_error ?: ETIMEDOUT;
		falls_short(doctor, "systemd", manager_gap(doctor->arena, manager));
		return;
	}
	works(doctor, "systemd",
	      arena_printf(doctor->arena, "%s answers on its private socket, so jobs and units can be read",
	                   systemd_version(doctor->arena)));
	why_not = systemd_trace_why_no_probes(doctor->arena, &remedy);
	if (why_not)
		falls_short(
			doctor, "systemd",
			(struct gap){GAP_SYSTEMD_PROBES, "systemd",
		                     arena_printf(doctor->arena,
		                                  "%s; `watch` follows jobs by the bus's signals", why_not),
		                     .remedy = remedy});
	else if (doctor->scanner.iterator)
		works(doctor, "systemd", "its job transitions can be probed");
}

static void try_sockets(struct doctor *doctor)
{
	cleanup(networks_forget) struct networks networks = {};
	struct network *own;
	int r = networks_find_of_thread(&networks, getpid(), &own);

	r = r ?: network_read(&networks, own, PART_TCP) ?: network_read(&networks, own, PART_UNIX);
	if (r == 0)
		works(doctor, "sockets", "the kernel lists them, so a wait on one is followed to its peer");
	else
		falls_short(
			doctor, "sockets",
			(struct gap){
				GAP_PROCESS, "sockets",
				arena_printf(doctor->arena,
		                             "they cannot be listed (%s), so a wait on one is not followed",
		                             strerror(-r)),
				.remedy = gap_remedy(r)});
}

static void try_kernel_waits(struct doctor *doctor)
{
	cleanup(kernel_reader_close) struct kernel_reader reader = {};

	kernel_reader_open(&reader, &doctor->scanner.collector, &doctor->scanner.snapshot);
	vfs_index(&reader);
	if (reader.supers.count)
		works(doctor, "D state",
		      "the kernel's objects can be read, so a wait is followed to its mount, device or lock "
		      "owner");
	else if (doctor->scanner.iterator)
		falls_short(
			doctor, "D state",
			(struct gap){GAP_BPF, "D state",
		                     "the kernel's objects cannot be read, so no lock's owner or FUSE server "
		                     "is named",
		                     .remedy = loader_remedy(doctor->scanner.collector.kernel.probe_error)});
}

int doctor_try_all(const struct settings *settings, struct arena *arena, trial_vec *ret)
{
	struct doctor doctor = {arena, .trials = ret};
	struct utsname system;
	int r;

	uname(&system);
	works(&doctor, "kernel", arena_printf(arena, "Linux %s, %s", system.release, system.machine));
	if (!visibility_is_privileged()) {
		falls_short(
			&doctor, "privileges",
			(struct gap){GAP_PRIVILEGES, "privileges",
		                     "this is not root, so other processes cannot be read, nor BPF loaded",
		                     "run it with sudo", .blind = true});
		return 0;
	}
	works(&doctor, "privileges", geteuid() ? "CAP_SYS_PTRACE" : "root");
	r = scanner_open(&doctor.scanner, settings, 0);
	if (r == 0 && doctor.scanner.no_procfs) {
		falls_short(&doctor, "processes", *doctor.scanner.no_procfs);
	} else if (r == 0) {
		try_kernel(&doctor);
		try_kernel_waits(&doctor);
		try_sockets(&doctor);
		try_libcs_in_use(&doctor);
		r = try_libc_files(&doctor);
		try_systemd(&doctor);
	}
	scanner_close(&doctor.scanner);
	return r;
}
