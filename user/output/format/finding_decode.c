#include "output/format/finding_decode.h"

#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "schema/json.h"

struct decoder {
	struct arena *arena;
	nsec_t wall_offset;
	bool failed;
};

static const char *text(struct decoder *decoder, const json_t *object, const char *key)
{
	return arena_strdup(decoder->arena, json_string_value(json_object_get(object, key)));
}

static const char *required(struct decoder *decoder, const char *value)
{
	decoder->failed |= !value;
	return value ?: "";
}

static int number(const json_t *object, const char *key)
{
	return (int)json_integer_value(json_object_get(object, key));
}

static bool flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static uint64_t hexadecimal(const json_t *object, const char *key)
{
	return strtoull(json_string_value(json_object_get(object, key)) ?: "0", NULL, 16);
}

/* Validated strictly, because an id becomes part of a file's name. */
static const char *digest(struct decoder *decoder, const json_t *object, const char *key)
{
	const char *value = required(decoder, text(decoder, object, key));

	decoder->failed |= !finding_is_digest(value);
	return value;
}

static int choice(struct decoder *decoder, const json_t *object, const char *key, const char *const *names,
                  int count)
{
	for (int i = 0; i < count; i++)
		if (text_is(json_string_value(json_object_get(object, key)), names[i]))
			return i;
	decoder->failed = true;
	return 0;
}

static nsec_t instant(struct decoder *decoder, const json_t *object, const char *key)
{
	struct tm parts = {};
	const char *rest = strptime(text(decoder, object, key) ?: "", "%Y-%m-%dT%H:%M:%S.", &parts);
	time_t seconds = timegm(&parts);

	if (!rest || strspn(rest, "0123456789") != 6 || seconds < 0 || seconds >= LATEST_WALL_TIME / SECOND) {
		decoder->failed = true;
		return 0;
	}
	return seconds * SECOND + strtol(rest, NULL, 10) * USEC - decoder->wall_offset;
}

static string_vec strings(struct decoder *decoder, const json_t *array)
{
	string_vec texts = {};
	const json_t *item;
	size_t index;

	json_array_foreach(array, index, item)
		vec_push(decoder->arena, &texts,
		         required(decoder, arena_strdup(decoder->arena, json_string_value(item))));
	return texts;
}

static void read_members(struct decoder *decoder, const struct field *fields, const json_t *object,
                         void *owner)
{
	decoder->failed |= schema_decode(&(struct json_decoder){AS_RECORD, .arena = decoder->arena}, fields,
	                                 object, owner) != NULL;
}

static void add_frame(struct decoder *decoder, const json_t *object, struct stack *stack)
{
	struct frame *frame = vec_push(decoder->arena, &stack->frames, (struct frame){});

	read_members(decoder, frame_fields, object, frame);
	for (enum language language = 0; language < LANGUAGES; language++)
		if (text_is(json_string_value(json_object_get(object, "language")), language_names[language]))
			frame->language = language;
}

static struct stack creator(struct decoder *decoder, const json_t *owner)
{
	struct stack decoded = {.complete = true};

	if (json_object_get(owner, "created_by"))
		add_frame(decoder, json_object_get(owner, "created_by"), &decoded);
	return decoded;
}

static struct stack stack(struct decoder *decoder, const json_t *owner)
{
	struct stack decoded = {.complete = flag(owner, "stack_complete")};
	const json_t *item;
	size_t index;

	json_array_foreach(json_object_get(owner, "stack"), index, item)
		add_frame(decoder, item, &decoded);
	return decoded;
}

static struct chain_node node(struct decoder *decoder, const json_t *object)
{
	return (struct chain_node){
		.type = choice(decoder, object, "type", node_type_names, NODE_TYPES),
		.name = required(decoder, text(decoder, object, "name")),
		.count = number(object, "count"),
		.pid = number(object, "pid"),
		.tid = number(object, "tid"),
		.ns_pid = number(object, "ns_pid"),
		.exe = text(decoder, object, "exe"),
		.command = text(decoder, object, "command"),
		.cgroup = text(decoder, object, "cgroup"),
		.container_id = text(decoder, object, "container_id"),
		.container_name = text(decoder, object, "container_name"),
		.pod_uid = text(decoder, object, "pod_uid"),
		.pod_name = text(decoder, object, "pod_name"),
		.pod_namespace = text(decoder, object, "pod_namespace"),
		.unit = text(decoder, object, "unit"),
		.job = number(object, "job"),
		.address = hexadecimal(object, "address"),
		.goroutine = json_integer_value(json_object_get(object, "goroutine")),
		.stack = stack(decoder, object),
		.creator = creator(decoder, object),
	};
}

static struct link chain_link(struct decoder *decoder, const json_t *object)
{
	return (struct link){
		.from = node(decoder, json_object_get(object, "from")),
		.to = node(decoder, json_object_get(object, "to")),
		.why = required(decoder, text(decoder, object, "why")),
		.file = text(decoder, object, "file"),
		.line = number(object, "line"),
		.guessed = flag(object, "guessed"),
		.victim = flag(object, "victim"),
	};
}

static struct event event(struct decoder *decoder, const json_t *object)
{
	struct event decoded = {
		.kind = choice(decoder, object, "event", event_kind_names, EVENT_KINDS),
		.time = instant(decoder, object, "time"),
		.stack = stack(decoder, object),
	};

	read_members(decoder, event_fields, object, &decoded);
	return decoded;
}

int finding_decode(struct arena *arena, const json_t *record, nsec_t wall_offset, struct finding *ret)
{
	struct decoder decoder = {arena, wall_offset, false};
	const char *ends = text(&decoder, record, "ends");
	struct finding finding = {
		.id = digest(&decoder, record, "id"),
		.fingerprint = digest(&decoder, record, "fingerprint"),
		.kind = choice(&decoder, record, "kind", finding_kind_names, FINDING_KINDS),
		.certainty = choice(&decoder, record, "certainty", certainty_names, CERTAINTIES),
		.accepted = flag(record, "accepted"),
		.summary = required(&decoder, text(&decoder, record, "summary")),
		.units = strings(&decoder, json_object_get(record, "units")),
		.unit = text(&decoder, record, "unit"),
		.exit = text(&decoder, record, "exit"),
		.log = strings(&decoder, json_object_get(record, "log")),
		.notes = strings(&decoder, json_object_get(record, "notes")),
		.since = instant(&decoder, record, "since"),
		.since_is_lower_bound = flag(record, "since_is_lower_bound"),
		.ends = text_is(ends, "never")     ? ENDS_NEVER
	                : text_is(ends, "unknown") ? ENDS_UNKNOWN
	                                           : ENDS_TIMEOUT,
		.unblock = required(&decoder, text(&decoder, record, "unblock")),
		.fix = required(&decoder, text(&decoder, record, "fix")),
	};
	const json_t *item;
	size_t index;

	/* Earlier releases had no site. The next scan that sees the finding gives it the right one. */
	finding.site = json_object_get(record, "site") ? digest(&decoder, record, "site")
	                                               : finding_make_site(arena, finding.fingerprint, NULL);
	if (finding.ends == ENDS_TIMEOUT)
		finding.ends_at = instant(&decoder, record, "ends");
	json_array_foreach(json_object_get(record, "pids"), index, item)
		vec_push(arena, &finding.pids, (int)json_integer_value(item));
	json_array_foreach(json_object_get(record, "chain"), index, item)
		if (!decoder.failed)
			vec_push(arena, &finding.chain, chain_link(&decoder, item));
	json_array_foreach(json_object_get(record, "timeline"), index, item)
		if (!decoder.failed)
			vec_push(arena, &finding.timeline, event(&decoder, item));
	*ret = finding;
	return decoder.failed ? -EBADMSG : 0;
}
