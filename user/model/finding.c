#include "model/finding.h"

#include "base/table.h"

#define AS_INFO(id, name, label, about, timing, class) [KIND_##id] = {label, about, timing},
const struct finding_kind_info finding_kinds[FINDING_KINDS] = {FINDING_KIND_TABLE(AS_INFO)};

#define AS_NAME(id, name, ...) [KIND_##id] = name,
const char *const finding_kind_names[FINDING_KINDS] = {FINDING_KIND_TABLE(AS_NAME)};

const char *const certainty_names[CERTAINTIES] = {"risk", "suspected", "proven"};
const char *const ends_names[ENDINGS] = {"never", "unknown", "timeout"};
const char *const resolution_names[RESOLUTIONS] = {"recovered", "exited", "unobservable"};

static const char *digest(struct arena *arena, const char *text)
{
	return arena_printf(arena, "%016" PRIx64, hash_bytes(text, strlen(text)));
}

const char *finding_make_site(struct arena *arena, const char *fingerprint, const char *text)
{
	return digest(arena, arena_printf(arena, "site %s %s", fingerprint, text ?: ""));
}

void finding_identify(struct arena *arena, struct finding *finding, const char *boot_id,
                      const char *occurrence, const char *cause)
{
	const char *kind = finding_kind_names[finding->kind];

	finding->id = digest(arena, arena_printf(arena, "%s %s %s", boot_id, kind, occurrence));
	finding->fingerprint = digest(arena, arena_printf(arena, "%s %s", kind, cause));
	finding->site = finding_make_site(arena, finding->fingerprint, finding->site);
}

bool finding_is_digest(const char *text)
{
	return strspn(text, "0123456789abcdef") == 16 && !text[16];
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
	copy.site = arena_strdup(arena, finding->site);
	copy.summary = arena_strdup(arena, finding->summary);
	copy.unit = arena_strdup(arena, finding->unit);
	copy.unblock = arena_strdup(arena, finding->unblock);
	copy.unblock_effect = arena_strdup(arena, finding->unblock_effect);
	copy.fix = arena_strdup(arena, finding->fix);
	copy.exit = arena_strdup(arena, finding->exit);
	copy.log = strings_copy(arena, &finding->log);
	copy.units = strings_copy(arena, &finding->units);
	copy.notes = strings_copy(arena, &finding->notes);
	copy.pids = (int_vec){};
	vec_foreach(pid, &finding->pids)
		vec_push(arena, &copy.pids, *pid);
	copy.chain = (link_vec){};
	vec_foreach(link, &finding->chain)
		vec_push(arena, &copy.chain, link_copy(arena, link));
	copy.timeline = (event_vec){};
	vec_foreach(event, &finding->timeline)
		vec_push(arena, &copy.timeline, event_copy(arena, event));
	return copy;
}
