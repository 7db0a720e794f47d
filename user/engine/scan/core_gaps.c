#include "engine/scan/core_gaps.h"

#include <signal.h>

#include "base/text.h"

#define THE_CORE "the core file"

static void add_gap(struct snapshot *snapshot, struct gap gap)
{
	gap.reason = GAP_PROCESS;
	gap.pid = snapshot->processes.items->pid;
	gap_add(&snapshot->gaps_arena, &snapshot->gaps, gap);
}

/* Whether what would end the wait may be outside the process, where a hang could hide. */
static bool leads_outside(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (thread->state != THREAD_ASLEEP || wait_will_time_out(wait))
		return false;
	if (wait_is_on_futex(wait))
		return wait->futex.shared && wait->kind != WAIT_JOIN;
	/* Servers idle in these, but a shell waits for its child in sigsuspend(). */
	return wait->kind == WAIT_SIGNAL ? wait->call == SYSCALL_rt_sigsuspend : wait->kind != WAIT_ACCEPT;
}

/* gcore records the signal by which it has stopped the process. */
static const char *made_by(struct arena *arena, int signal, bool in_handler)
{
	if (!signal || signal == SIGSTOP)
		return "";
	return arena_printf(arena, " (%s%s)", signal_name(arena, signal),
	                    in_handler
	                            ? "; a thread in a signal handler is shown in the wait that the handler "
	                              "interrupted"
	                            : "");
}

/* It has the subject under which analysis reports a fact that cannot be read, and so also explains those. */
static void add_limits(struct snapshot *snapshot, struct arena *arena, const char *origin)
{
	const struct process *process = snapshot->processes.items;
	struct gap gap = {.subject = arena_printf(arena, "pid %d (%s)", process->pid, process->name)};

	gap.detail = arena_printf(arena,
	                          "it is read from a core file%s. That has no ages, descriptors, timers or "
	                          "other processes, and allows no second look. So a hang is at most "
	                          "suspected, and no wait is followed out of the process",
	                          origin);
	gap.remedy = "next time, run `hangsnoop why PID --evidence FILE` on its host while it hangs";
	vec_foreach(thread, &process->threads)
		gap.blind |= leads_outside(thread);
	add_gap(snapshot, gap);
}

static bool has_memory_at(struct core *core, uint64_t address)
{
	uint8_t byte;

	return address_space_read(&core->space, address, &byte, 1) == 1;
}

/* coredump_filter, MADV_DONTDUMP and shared files leave holes in a core that is whole. */
static void add_left_out_memory(struct snapshot *snapshot, struct core *core, struct arena *arena)
{
	vec_foreach(thread, &snapshot->processes.items->threads) {
		const struct wait *wait = &thread->wait;
		const char *what = NULL;

		if (thread->state != THREAD_ASLEEP)
			continue;
		if (!has_memory_at(core, thread->record->registers[core->backend.arch->stack_pointer]))
			what = "stack of";
		else if (wait_indefinite_futex(wait) && !has_memory_at(core, wait->futex.address))
			what = "futex that is awaited by";
		if (what)
			return add_gap(snapshot, (struct gap){.subject = THE_CORE,
			                                      arena_printf(arena, "it lacks the %s thread %d",
			                                                   what, thread->tid),
			                                      "have the next core include all memory: "
			                                      "echo 0x3f > /proc/PID/coredump_filter",
			                                      .blind = true});
	}
}

void core_gaps_add_limits(struct snapshot *snapshot, struct core *core, bool in_handler)
{
	cleanup(arena_free) struct arena arena = {};
	const struct core_file *file = &core->file;

	add_limits(snapshot, &arena, made_by(&arena, file->signal, in_handler));
	if (file->size < file->full_size)
		add_gap(snapshot, (struct gap){.subject = THE_CORE,
		                               arena_printf(&arena,
		                                            "it is cut off after %" PRIu64 " of %" PRIu64
		                                            " bytes, so some stacks and locks may be missing",
		                                            file->size, file->full_size),
		                               "copy it again, or raise `ulimit -c`, LimitCORE=, or "
		                               "ExternalSizeMax= and ProcessSizeMax= in coredump.conf",
		                               .blind = true});
	else if (file->damage)
		add_gap(snapshot,
		        (struct gap){.subject = THE_CORE,
		                     arena_printf(&arena, "it is damaged, and read only in part: %s",
		                                  file->damage),
		                     "copy it again, as a binary file",
		                     .blind = true});
	else
		add_left_out_memory(snapshot, core, &arena);
}

/* On arm64 the result of a call takes the place of the futex's address. */
static bool shows_its_wait(struct core *core, const struct thread *thread)
{
	return thread->state != THREAD_RUNNING &&
	       (!wait_is_on_futex(&thread->wait) || has_memory_at(core, thread->wait.futex.address));
}

/* A waiter for the GIL wakes every 5 ms, and only its futex tells it from a thread that does not need the
 * GIL. A live scan waits until it sleeps again. */
void core_gaps_add_gil(struct snapshot *snapshot, struct core *core)
{
	cleanup(arena_free) struct arena arena = {};
	const struct process *process = snapshot->processes.items;
	const struct thread *holder = process_find_thread(process, process->language_threads.gil_holder);

	if (!holder || !wait_is_indefinite(&holder->wait))
		return;
	vec_foreach(thread, &process->threads)
		if (thread != holder && !shows_its_wait(core, thread) &&
		    process_language_thread(process, thread))
			return add_gap(
				snapshot,
				(struct gap){
					.subject = "the GIL",
					arena_printf(&arena,
			                             "thread %d is blocked while it holds it. Thread %d was "
			                             "caught awake, and may be waiting for it",
			                             holder->tid, thread->tid),
					"see with `hangsnoop why --core` whether the first waits for the "
					"second",
					.blind = true});
}

static const char *explain_refusal(struct arena *arena, const struct core_module *module, const char *root)
{
	const char *place = root ? arena_printf(arena, "under %s", root) : "on this machine";
	const char *wanted = module->saved.build_id, *found = module->on_disk.build_id;
	const char *ids = !wanted ? ""
	                  : found && !text_is(found, wanted)
	                          ? arena_printf(arena, " (the process had build id %s, and this has %s)",
	                                         wanted, found)
	                          : arena_printf(arena, " (the process had build id %s)", wanted);

	if (module->fd == -ENOENT)
		return arena_printf(arena, "there is no such file %s%s", place, ids);
	if (module->fd == -ESTALE)
		return arena_printf(arena, "the file %s is another build%s", place, ids);
	return arena_printf(arena, "the file %s cannot be opened: %s", place, strerror(-module->fd));
}

void core_gaps_add_files(struct snapshot *snapshot, const struct core *core)
{
	cleanup(arena_free) struct arena arena = {};

	if (core->space.read_error)
		add_gap(snapshot, (struct gap){.subject = "the process's memory",
		                               arena_printf(&arena, "a part cannot be read: %s",
		                                            strerror(-core->space.read_error)),
		                               "copy the core and its libraries to a local disk",
		                               .blind = true});
	if (core->space.omits_files)
		add_gap(snapshot,
		        (struct gap){.subject = "the mapped files",
		                     arena_printf(&arena, "only the first %d are read", MOST_CORE_MODULES),
		                     .blind = true});
	vec_foreach(module, &core->space.modules)
		if (module->is_needed && module->fd < 0)
			add_gap(snapshot,
			        (struct gap){
					.subject = module->path,
					arena_printf(
						&arena, "%s, so stacks end where they reach it",
						explain_refusal(&arena, module, core->space.search.root)),
					"copy the program and libraries that the process ran into a folder, "
					"and give that with --root",
					.blind = true});
		else if (module->is_needed && !module->saved.bytes)
			add_gap(snapshot,
			        (struct gap){.subject = module->path,
			                     .detail =
			                             "the core lacks its build id, so only the sizes of its "
			                             "segments show that this is the build that ran"});
}
