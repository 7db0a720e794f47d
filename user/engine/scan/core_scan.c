#include "engine/scan/core_scan.h"

#include "base/clock.h"
#include "collect/crash_handler.h"
#include "collect/inner_ids.h"
#include "collect/look.h"
#include "engine/scan/core_gaps.h"

/* Without all threads, a lock's owner would seem to have exited. */
static uint64_t unreadable_facts(const struct core *core)
{
	uint64_t kinds = 0;

	for (enum need_kind kind = 0; kind < NEED_KINDS; kind++)
		if (!need_has(kind, IN_MEMORY))
			kinds |= NEED_BIT(kind);
	if (core->file.may_lack_threads)
		kinds |= NEED_BIT(NEED_LOCK) | NEED_BIT(NEED_LANGUAGE_THREADS) | NEED_BIT(NEED_FORK_LOCKS);
	return kinds;
}

/* The core names no host and no boot. Its stand-in for the boot id gives a hang the same id in each core of
 * one process. */
static struct origin origin_of(struct core *core)
{
	return (struct origin){NULL, arena_printf(&core->file.arena, "core-%016" PRIx64, core->file.run_hash),
	                       CORE_TIME, core->file.modified - CORE_TIME};
}

void core_scan_open(struct scanner *scanner, const struct settings *settings, struct core *core)
{
	struct snapshot *snapshot = &scanner->snapshot;
	bool in_handler = crash_handlers_unwind(core);

	scanner->settings = settings;
	scanner->deadline = clock_now() + settings->timeout;
	scanner->collector.backend = &core->backend;
	scanner->collector.unreadable = unreadable_facts(core);
	/* `min_age` is 0, as no wait has an age. */
	*snapshot = (struct snapshot){origin_of(core), SNAPSHOT_REVISION, core->backend.arch->name,
	                              .scoped = true, .is_core = true};
	core->backend.list_threads(&core->backend, &scanner->tasks);
	inner_ids_discover(&core->backend, &scanner->tasks);
	look_merge(snapshot, core->backend.arch, &scanner->tasks, LOOK_FIRST);
	snapshot->processes.items->in_scope = true;
	/* To lack these lowers the certainty, but hides no hang. */
	snapshot->processes.items->signals.fact.state = FACT_GONE;
	scope_count(snapshot);
	core_gaps_add_limits(snapshot, core, in_handler);
}

struct conclusion core_scan_conclude(struct scanner *scanner, struct core *core)
{
	struct conclusion conclusion = scanner_conclude(scanner);

	core_gaps_add_gil(&scanner->snapshot, core);
	core_gaps_add_files(&scanner->snapshot, core);
	return scanner_reconsider(scanner, &conclusion);
}
