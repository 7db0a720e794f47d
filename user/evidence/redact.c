/* Redaction changes the snapshot itself, so that nothing derived from the snapshot can
 * reveal what was removed. */
#include <ctype.h>

#include "analyze/analyze.h"
#include "base/text.h"
#include "evidence/evidence.h"
#include "evidence/schema.h"

#define REDACTED "redacted"
#define PLACEHOLDER "HOST"
#define ESCAPED_DASH "\\x2d" /* in a unit's name */

enum {
	SHORTEST_CUT_NAME = 4
};

struct redactor {
	struct arena *arena;
	string_vec names;        /* the host's names, the longest first */
	struct table *addresses; /* the placeholder of each network address that has been hidden */
};

/* Host names that are not redacted: analysis relies on these words in paths and units, and
 * they identify no host. */
static bool is_common(const char *name)
{
	return !name[strspn(name, "0123456789")] ||
	       text_in(name, REDACTED, "localhost", "host", "var", "run", "systemd", "private", "dbus", "bus",
	               "user", "service", "socket", "timer", "device", "target", "lib", "libc", "ld", "linux",
	               "so");
}

static string_vec host_names(struct arena *arena, const char *host)
{
	char *full = arena_strdup(arena, host ?: "");
	const char *first;
	string_vec names = {};

	for (char *letter = full; *letter; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	first = arena_strndup(arena, full, strcspn(full, "."));
	if (!is_common(full))
		vec_push(arena, &names, full);
	if (!is_common(first) && !text_is(first, full))
		vec_push(arena, &names, first);
	return names;
}

/* If the text begins with the name as a whole word, returns where the name ends; else NULL. With `is_cut`,
 * the text was truncated, and may end inside the name. */
static const char *after_name(const char *text, const char *name, bool is_cut)
{
	for (size_t i = 0; name[i]; i++) {
		if (tolower((uint8_t)*text) == (uint8_t)name[i])
			text++;
		else if (name[i] == '-' && text_after(text, ESCAPED_DASH))
			text += strlen(ESCAPED_DASH);
		else
			return is_cut && !*text && i >= SHORTEST_CUT_NAME ? text : NULL;
	}
	return isalnum((uint8_t)*text) ? NULL : text;
}

static bool begins_word(const char *text, const char *at)
{
	size_t dash = strlen(ESCAPED_DASH);

	return at == text || !isalnum((uint8_t)at[-1]) ||
	       ((size_t)(at - text) >= dash && text_after(at - dash, ESCAPED_DASH));
}

static const char *without_host(const struct redactor *redactor, const char *text, bool is_cut)
{
	const char *kept = text;
	string_vec parts = {};

	for (const char *at = text; at && *at;) {
		const char *end = NULL;

		vec_foreach(name, &redactor->names)
			if (!end && begins_word(text, at))
				end = after_name(at, *name, is_cut);
		if (end) {
			vec_push(redactor->arena, &parts, arena_strndup(redactor->arena, kept, at - kept));
			kept = end;
		}
		at = end ?: at + 1;
	}
	if (!parts.count)
		return text;
	vec_push(redactor->arena, &parts, kept);
	return text_join(redactor->arena, &parts, PLACEHOLDER);
}

/* Takes "10.0.0.7:5432" or "[::1]:80". Loopback and the wildcards are the same on every host. */
static const char *without_address(const struct redactor *redactor, const char *text)
{
	const char *port = strrchr(text, ':') ?: "", *placeholder;
	const char *address = arena_strndup(redactor->arena, text, strlen(text) - strlen(port));

	if (text_after(address, "127.") || text_in(address, "0.0.0.0", "[::]", "[::1]"))
		return text;
	placeholder = table_get_string(redactor->addresses, address)
	                      ?: arena_printf(redactor->arena, "ADDRESS-%zu", redactor->addresses->count + 1);
	table_set_string(redactor->arena, redactor->addresses, address, (void *)placeholder);
	return arena_printf(redactor->arena, "%s%s", placeholder, port);
}

static void redact_struct(const struct redactor *redactor, const struct field *fields, void *owner);

static void redact_value(const struct redactor *redactor, const struct field *field, void *value)
{
	const char *text;

	if (field->type == FIELD_STRUCT) {
		redact_struct(redactor, field->fields, value);
	} else if (field->type == FIELD_STACK) {
		vec_foreach(frame, &((struct stack *)value)->frames)
			redact_struct(redactor, frame_fields, frame);
	} else if (field->may_name_host && field->type == FIELD_TEXT) {
		*(const char **)value = without_host(redactor, *(const char **)value, false);
	} else if (field->may_name_host) {
		text = without_host(redactor, value, strlen(value) == field->size - 1);
		if (text != value)
			snprintf(value, field->size, "%s", text);
	}
}

static void redact_struct(const struct redactor *redactor, const struct field *fields, void *owner)
{
	struct peer *peer = fields == peer_fields ? owner : NULL;
	struct resource *resource = fields == resource_fields ? owner : NULL;

	if (resource && resource->address)
		resource->address = without_address(redactor, resource->address);
	/* What a network filesystem mounts names its server, and perhaps an account there. */
	if (resource && (resource->kind == RESOURCE_NFS || resource->kind == RESOURCE_FUSE ||
	                 (resource->kind == RESOURCE_FILESYSTEM && !resource->below.count)))
		resource->source = NULL;
	if (peer && peer->address)
		peer->address = without_address(redactor, peer->address);
	for (const struct field *field = fields; field->name; field++) {
		any_vec values = field_values(field, owner);

		for (size_t i = 0; i < values.count; i++)
			redact_value(redactor, field, values.items + i * field->size);
	}
}

/* A key for a finding that is the same before and after redaction. `seen` numbers the findings whose keys
 * would otherwise be equal. */
static const char *finding_key(const struct redactor *redactor, const struct finding *finding,
                               struct table *seen)
{
	const char *key = arena_printf(redactor->arena, "%d %" PRId64 " %d %s", finding->kind, finding->since,
	                               finding->pids.count ? finding->pids.items[0] : 0,
	                               without_host(redactor, finding->unit, false) ?: "");
	size_t count = (size_t)table_get_string(seen, key) + 1;

	table_set_string(redactor->arena, seen, key, (void *)count);
	return arena_printf(redactor->arena, "%zu %s", count, key);
}

static void keep_identities(const struct redactor *redactor, struct snapshot *snapshot,
                            const finding_vec *before)
{
	struct table by_key = {}, seen_before = {}, seen_after = {};
	struct arena *arena = &snapshot->arena;
	struct verdict after;

	memset(&snapshot->aliases, 0, sizeof(snapshot->aliases));
	after = analyze(snapshot).verdict;
	vec_foreach(finding, before)
		table_set_string(arena, &by_key, finding_key(redactor, finding, &seen_before), finding);
	vec_foreach(finding, &after.findings) {
		const struct finding *old =
			table_get_string(&by_key, finding_key(redactor, finding, &seen_after));

		if (old &&
		    (!text_is(old->id, finding->id) || !text_is(old->fingerprint, finding->fingerprint) ||
		     !text_is(old->site, finding->site)))
			vec_push(arena, &snapshot->aliases,
			         (struct alias){arena_strdup(arena, finding->id),
			                        arena_strdup(arena, old->id),
			                        arena_strdup(arena, old->fingerprint),
			                        arena_strdup(arena, old->site)});
	}
	verdict_free(&after);
}

void evidence_redact(struct snapshot *snapshot)
{
	struct redactor redactor = {&snapshot->arena, host_names(&snapshot->arena, snapshot->origin.host),
	                            &(struct table){}};
	cleanup(verdict_free) struct verdict before = analyze(snapshot).verdict;

	snapshot->origin.host = REDACTED;
	vec_foreach(process, &snapshot->processes)
		process->identity.command = NULL;
	redact_struct(&redactor, snapshot_fields, snapshot);
	vec_foreach(manager, &snapshot->managers) {
		vec_foreach(unit, &manager->units)
			unit->log.count = 0;
		manager->unit_numbers = (struct table){};
		manager_index_units(manager);
	}
	keep_identities(&redactor, snapshot, &before.findings);
}
