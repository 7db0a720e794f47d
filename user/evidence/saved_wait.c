/* In version 1 of the format, a thread's `wait` has the kind "timeout" if it will time out, and "none" if it
 * is in D state, frozen or opening a file. Earlier releases would take any other kind for an indefinite wait,
 * and could prove a false deadlock. So such a wait is saved in full as `full_wait`, beside a `wait` that
 * keeps its old meaning. Nothing is checked here: a value of the wrong type is moved as it is, and the
 * decoder refuses it. */
#include "base/text.h"
#include "evidence/codec.h"
#include "schema/json.h"

static bool has(const json_t *object, const char *key, const char *value)
{
	return text_is(json_string_value(json_object_get(object, key)), value);
}

/* Steals the reference to the value, and does nothing if that is NULL. */
static void set(json_t *object, const char *key, json_t *value)
{
	if (value && json_is_object(object))
		json_put(object, key, value);
	else
		json_decref(value);
}

static json_t *member(const json_t *object, const char *key)
{
	return json_incref(json_object_get(object, key));
}

static json_t *word(const char *text)
{
	return must(json_string(text));
}

void saved_wait_write(json_t *thread)
{
	json_t *full = json_object_get(thread, "wait"), *deadline = json_object_get(full, "deadline"), *brief;
	bool is_opening = has(full, "kind", "open"), is_sleep = has(full, "kind", "sleep");

	if (!deadline && !is_opening && !is_sleep && !json_object_get(full, "sleep"))
		return;
	brief = must(json_object());
	set(brief, "syscall", member(full, "syscall"));
	if (has(full, "sleep", "frozen") && !is_opening) {
		set(thread, "frozen_in", deadline || is_sleep ? word("timeout") : member(full, "kind"));
	} else if (!json_object_get(full, "sleep") && is_opening) {
		set(brief, "address", member(full, "address"));
	} else if (!json_object_get(full, "sleep")) {
		set(brief, "kind", word("timeout"));
		set(brief, "timeout", member(deadline, "length"));
		if (is_sleep && has(deadline, "form", "timespec"))
			set(brief, "address", member(deadline, "address"));
	}
	set(thread, "full_wait", json_incref(full));
	set(thread, "wait", brief);
}

/* Converts an earlier release's wait of the kind "timeout". The file does not say what it waited on,
 * unless it is a sleep. */
static void upgrade_timeout(json_t *wait)
{
	json_t *deadline = must(json_object());
	bool is_sleep = json_object_get(wait, "address");

	set(deadline, "form", word(is_sleep ? "timespec" : "unknown"));
	set(deadline, "address", member(wait, "address"));
	set(deadline, "length", member(wait, "timeout"));
	set(wait, "deadline", deadline);
	set(wait, "kind", word(is_sleep ? "sleep" : "none"));
}

void saved_wait_read(json_t *thread)
{
	json_t *wait;

	if (json_object_get(thread, "full_wait")) {
		set(thread, "wait", member(thread, "full_wait"));
		return;
	}
	if (!json_object_get(thread, "wait"))
		set(thread, "wait", must(json_object()));
	wait = json_object_get(thread, "wait");
	if (json_object_get(thread, "frozen_in")) {
		set(wait, "kind", member(thread, "frozen_in"));
		set(wait, "sleep", word("frozen"));
	}
	if (has(wait, "kind", "timeout"))
		upgrade_timeout(wait);
	else if ((!json_object_get(wait, "kind") || has(wait, "kind", "none")) &&
	         json_object_get(wait, "address"))
		set(wait, "kind", word("open"));
}
