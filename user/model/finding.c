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
const char *const node_type_names[NODE_TYPES] = {"thread", "process", "lock", "pipe",  "file-lock",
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

bool finding_is_digest(const char *text)
{
	return strspn(text, "0123456789abcdef") == 16 && !text[16];
}

static struct chain_node chain_node_copy(struct arena *arena, const struct chain_node *node)
{
	struct chain_node copy = *node;

	copy.name = arena_strdup(arena, node->name);
	copy.exe = arena_strdup(arena, node->exe);
	copy.command = arena_strdup(arena, node->command);
	copy.cgroup = arena_strdup(arena, node->cgroup);
	copy.container_id = arena_strdup(arena, node->container_id);
	copy.pod_uid = arena_strdup(arena, node->pod_uid);
	copy.unit = arena_strdup(arena, node->unit);
	copy.stack = stack_copy(arena, &node->stack);
	return copy;
}

static string_vec strings_copy(struct arena *arena, const string_vec *strings)
{
	string_vec copy = {};

	vec_foreach(string, strings)
		vec_push(arena, &copy, arena_strdup(arena, *string));
	return copy;
}

struct finding finding_copy(struct arena *arena, const struct finding *finding)
{
	struct finding copy = *finding;

	copy.id = arena_strdup(arena, finding->id);
	copy.fingerprint = arena_strdup(arena, finding->fingerprint);
	copy.summary = arena_strdup(arena, finding->summary);
	copy.unit = arena_strdup(arena, finding->unit);
	copy.unblock = arena_strdup(arena, finding->unblock);
	copy.unblock_effect = arena_strdup(arena, finding->unblock_effect);
	copy.fix = arena_strdup(arena, finding->fix);
	copy.units = strings_copy(arena, &finding->units);
	copy.notes = strings_copy(arena, &finding->notes);
	copy.pids = (int_vec){};
	vec_foreach(pid, &finding->pids)
		vec_push(arena, &copy.pids, *pid);
	copy.chain = (__typeof__(copy.chain)){};
	vec_foreach(link, &finding->chain) {
		struct link *added = vec_push(arena, &copy.chain, *link);

		added->from = chain_node_copy(arena, &link->from);
		added->to = chain_node_copy(arena, &link->to);
		added->why = arena_strdup(arena, link->why);
		added->file = arena_strdup(arena, link->file);
	}
	copy.timeline = (event_vec){};
	vec_foreach(event, &finding->timeline)
		vec_push(arena, &copy.timeline, event_copy(arena, event));
	return copy;
}
