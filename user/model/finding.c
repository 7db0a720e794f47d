#include "model/finding.h"

#include "base/table.h"

const char *const finding_kind_names[FINDING_KINDS] = {
	[KIND_FORK_LOCK_LEAK] = "fork-lock-leak",
	[KIND_FORK_UNLOCK_UNPAIRED] = "fork-unlock-unpaired",
	[KIND_MALLOC_INIT_RACE] = "malloc-init-race",
	[KIND_INHERITED_LOCK] = "inherited-lock",
	[KIND_SELF_DEADLOCK] = "self-deadlock",
	[KIND_DEAD_OWNER] = "dead-owner",
	[KIND_LOCK_CYCLE] = "lock-cycle",
	[KIND_JOB_CYCLE] = "job-cycle",
	[KIND_JOB_STALLED] = "job-stalled",
	[KIND_UNIT_ABANDONED] = "unit-abandoned",
	[KIND_RESTART_LOOP] = "restart-loop",
	[KIND_TIMER_STARVED] = "timer-starved",
};

const char *const certainty_names[CERTAINTIES] = {"risk", "suspected", "proven"};
const char *const ends_names[ENDINGS] = {"never", "unknown", "timeout"};
const char *const resolution_names[RESOLUTIONS] = {"recovered", "exited", "unobservable"};
const char *const party_type_names[PARTY_TYPES] = {"thread", "process", "lock", "pipe",  "file-lock",
                                                   "socket", "job",     "unit", "timer", "script"};

static const char *digest(struct arena *arena, const char *text)
{
	return arena_printf(arena, "%016" PRIx64, hash_bytes(text, strlen(text)));
}

void finding_identify(struct arena *arena, struct finding *finding, const char *boot_id,
                      const char *occurrence, const char *cause)
{
	const char *kind = finding_kind_names[finding->kind];

	finding->id = digest(arena, arena_printf(arena, "%s %s %s", boot_id, kind, occurrence));
	finding->fingerprint = digest(arena, arena_printf(arena, "%s %s", kind, cause));
}
