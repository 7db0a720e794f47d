#include "engine/doctor/checkup.h"

#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "engine/scan/scanner.h"
#include "engine/scan/visibility.h"
#include "probe/libc/libc_probes.h"
#include "probe/loader.h"
#include "probe/systemd/systemd_trace.h"
#include "systemd/manager_query.h"

struct checkup {
	struct arena *arena;
	trial_vec *trials;
	struct scanner scanner;
};

static void works(struct checkup *checkup, const char *topic, const char *outcome)
{
	vec_push(checkup->arena, checkup->trials, (struct trial){topic, .outcome = outcome});
}

static void falls_short(struct checkup *checkup, const char *topic, struct gap gap)
{
	gap.subject = arena_strdup(checkup->arena, gap.subject);
	gap.detail = arena_strdup(checkup->arena, gap.detail);
	gap.remedy = arena_strdup(checkup->arena, gap.remedy);
	vec_push(checkup->arena, checkup->trials,
	         (struct trial){topic,
	                        text_is(topic, gap.subject)
	                                ? gap.detail
	                                : arena_printf(checkup->arena, "%s: %s", gap.subject, gap.detail),
	                        true, gap});
}

/* On a file of our own that nothing maps, so that no process pays for it. */
static int try_uprobes(void)
{
	const struct libc_layout layout = {.lock_parent.address = 1};
	cleanup(closep) int fd = memfd_create("hangsnoop", MFD_CLOEXEC);
	struct inbox *inbox = inbox_new();
	struct libc_probes *probes = libc_probes_new(inbox, false, true);
	struct libc_attachment *attachment = NULL;
	int r = fd < 0 || ftruncate(fd, getpagesize()) < 0
	                ? -errno
	                : libc_probes_attach(probes, fd, &layout, getpid(), &attachment);

	if (r == 0)
		libc_probes_detach(probes, attachment);
	libc_probes_free(probes);
	loader_await_removals();
	inbox_free(inbox);
	return r;
}

static void try_kernel(struct checkup *checkup)
{
	const struct scanner *scanner = &checkup->scanner;
	int r = scanner->iterator && scanner->settings->probes != PROBES_OFF ? try_uprobes() : 1;

	if (scanner->iterator)
		works(checkup, "BPF", "the task iterator gives each thread's wait, age and registers");
	vec_foreach(gap, &scanner->snapshot.gaps) {
		gap->blind = true;
		falls_short(checkup, gap->reason == GAP_BPF ? "BPF" : "processes", *gap);
	}
	if (r == 0)
		works(checkup, "uprobes", "they attach, so `watch` can give timelines");
	else if (r < 0)
		falls_short(
			checkup, "uprobes",
			(struct gap){GAP_BPF, "uprobes",
		                     arena_printf(checkup->arena,
		                                  "they do not attach (%s), so `watch` gives no timelines",
		                                  strerror(-r)),
		                     loader_remedy(r), .blind = true});
}

static void judge_libc(struct checkup *checkup, const char *path, const struct libc_layout *layout,
                       size_t users)
{
	const char *subject = arena_printf(checkup->arena, "%s (%s%s, in %zu process%s)", path,
	                                   layout->family == LIBC_GLIBC  ? "glibc "
	                                   : layout->family == LIBC_MUSL ? "musl"
	                                                                 : "unknown",
	                                   layout->version, users, users == 1 ? "" : "es");

	if (libc_can_be_probed(layout))
		works(checkup, "libc",
		      arena_printf(checkup->arena, "%s: its fork locks can be read and probed%s", subject,
		                   layout->three_state ? "; it can leak them, see `hangsnoop audit`" : ""));
	else
		falls_short(
			checkup, "libc",
			(struct gap){GAP_LIBC, subject,
		                     arena_printf(checkup->arena, "%s, so %s", layout->problem,
		                                  layout->family != LIBC_GLIBC
		                                          ? "a hang on its locks can only be suspected"
		                                  : layout->list_lock ? "it cannot be probed"
		                                                      : "a leak of fork's locks is not seen"),
		                     .blind = layout->family == LIBC_GLIBC && !layout->list_lock &&
		                              (layout->three_state || !*layout->version)});
}

static int try_libc_files(struct checkup *checkup)
{
	vec_foreach(path, &checkup->scanner.settings->libcs) {
		const struct libc_entry *entry;
		cleanup(closep) int fd =
			libc_catalogue_open(&checkup->scanner.collector.libcs, *path, &entry);

		if (fd < 0)
			return fd;
		judge_libc(checkup, *path, &entry->layout, 0);
	}
	return 0;
}

struct use {
	const struct process *first;
	size_t count;
};

static void read_libcs(struct checkup *checkup)
{
	struct scanner *scanner = &checkup->scanner;
	need_vec needs = {};

	vec_foreach(process, &scanner->snapshot.processes)
		if (process->in_scope && process_live_thread(process))
			vec_push(checkup->arena, &needs, (struct need){NEED_LIBC, .pid = process->pid});
	collect(&scanner->collector, &scanner->snapshot, &needs, scanner->deadline);
}

static void try_libcs_in_use(struct checkup *checkup)
{
	const struct libc_catalogue *catalogue = &checkup->scanner.collector.libcs;
	struct use *uses, unread = {};

	read_libcs(checkup);
	uses = arena_array(checkup->arena, struct use, catalogue->last_serial + 1);
	vec_foreach(process, &checkup->scanner.snapshot.processes) {
		struct use *use = process->libc.fact == FACT_KNOWN ? &uses[process->libc.serial] : &unread;

		if (process->in_scope && process_live_thread(process) && process->libc.fact != FACT_GONE)
			*use = (struct use){use->first ?: process, use->count + 1};
	}
	for (int serial = 1; serial <= catalogue->last_serial; serial++)
		if (uses[serial].count)
			judge_libc(checkup, uses[serial].first->libc.path,
			           &libc_catalogue_find(catalogue, serial)->layout, uses[serial].count);
	if (uses[0].count)
		falls_short(checkup, "libc",
		            (struct gap){GAP_LIBC,
		                         arena_printf(checkup->arena, "static programs (%zu, such as pid %d)",
		                                      uses[0].count, uses[0].first->pid),
		                         .detail = "a hang on their locks can only be suspected"});
	if (unread.count)
		falls_short(checkup, "processes",
		            (struct gap){GAP_PROCESS,
		                         arena_printf(checkup->arena, "%zu, such as pid %d", unread.count,
		                                      unread.first->pid),
		                         arena_printf(checkup->arena, "they cannot be read: %s",
		                                      strerror(unread.first->trouble ?: ETIMEDOUT)),
		                         gap_remedy(unread.first->trouble), .blind = true});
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

static void try_systemd(struct checkup *checkup)
{
	struct snapshot *snapshot = &checkup->scanner.snapshot;
	struct manager *manager = snapshot_system_manager(snapshot);
	struct need need = {NEED_JOBS, .pid = 1};
	const char *why_not, *remedy;

	if (!manager) {
		works(checkup, "systemd", "it is not PID 1 here, so there are no jobs to follow");
		return;
	}
	collect(&checkup->scanner.collector, snapshot, &(need_vec){&need, 1, 1}, checkup->scanner.deadline);
	if (manager->jobs_fact != FACT_KNOWN) {
		manager->trouble = manager->trouble ?: ETIMEDOUT;
		falls_short(checkup, "systemd", manager_gap(checkup->arena, manager));
		return;
	}
	works(checkup, "systemd",
	      arena_printf(checkup->arena, "%s answers on its private socket, so jobs and units can be read",
	                   systemd_version(checkup->arena)));
	why_not = systemd_trace_why_no_probes(checkup->arena, &remedy);
	if (why_not)
		falls_short(
			checkup, "systemd",
			(struct gap){GAP_SYSTEMD_PROBES, "systemd",
		                     arena_printf(checkup->arena,
		                                  "%s; `watch` follows jobs by the bus's signals", why_not),
		                     .remedy = remedy});
	else if (checkup->scanner.iterator)
		works(checkup, "systemd", "its job transitions can be probed");
}

int checkup_run(const struct settings *settings, struct arena *arena, trial_vec *ret)
{
	struct checkup checkup = {arena, .trials = ret};
	struct utsname system;
	int r;

	uname(&system);
	works(&checkup, "kernel", arena_printf(arena, "Linux %s, %s", system.release, system.machine));
	if (!sight_is_privileged()) {
		falls_short(
			&checkup, "privileges",
			(struct gap){GAP_PRIVILEGES, "privileges",
		                     "this is not root, so other processes cannot be read, nor BPF loaded",
		                     "run it with sudo", .blind = true});
		return 0;
	}
	works(&checkup, "privileges", geteuid() ? "CAP_SYS_PTRACE" : "root");
	r = scanner_open(&checkup.scanner, settings, 0);
	if (r == 0 && checkup.scanner.no_procfs) {
		falls_short(&checkup, "processes", *checkup.scanner.no_procfs);
	} else if (r == 0) {
		try_kernel(&checkup);
		try_libcs_in_use(&checkup);
		r = try_libc_files(&checkup);
		try_systemd(&checkup);
	}
	scanner_close(&checkup.scanner);
	return r;
}
