#include "output/format/record_json.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/format/prose.h"
#include "schema/json.h"

enum {
	SCHEMA = 1
};

const char *const record_type_names[RECORD_TYPES] = {
	[RECORD_READY] = "ready",     [RECORD_EVENT] = "event",       [RECORD_WAIT] = "wait",
	[RECORD_FINDING] = "finding", [RECORD_RESOLVED] = "resolved", [RECORD_COVERAGE] = "coverage",
	[RECORD_SUMMARY] = "summary",
};

struct encoder {
	struct json_encoder json;
	struct arena arena;
	const struct origin *origin;
};

static json_t *string(struct encoder *encoder, const char *text)
{
	return text ? json_string_nocheck(text_printable(&encoder->arena, text)) : json_null();
}

static json_t *instant(struct encoder *encoder, nsec_t time)
{
	return json_string(wall_time_format(&encoder->arena, time + encoder->origin->wall_offset));
}

static json_t *ending(struct encoder *encoder, enum ends ends, nsec_t ends_at)
{
	return ends == ENDS_TIMEOUT ? instant(encoder, ends_at) : json_string(ends_names[ends]);
}

/* As text, since most readers of JSON round numbers to 53 bits. */
static json_t *hexadecimal(uint64_t number)
{
	return json_sprintf("0x%" PRIx64, number);
}

static void put_known_text(struct encoder *encoder, json_t *object, const char *key, const char *text)
{
	if (text)
		json_put(object, key, string(encoder, text));
}

static void put_known_number(json_t *object, const char *key, int64_t number)
{
	if (number)
		json_put(object, key, json_integer(number));
}

static json_t *strings(struct encoder *encoder, const string_vec *texts)
{
	json_t *array = json_array();

	vec_foreach(text, texts)
		json_array_append_new(array, string(encoder, *text));
	return array;
}

static json_t *frame_object(struct encoder *encoder, const struct frame *frame)
{
	json_t *item = json_object();

	json_put(item, "name", string(encoder, frame_name(&encoder->arena, frame)));
	json_put(item, "language", json_string(frame->kernel ? "kernel" : language_names[frame->language]));
	return schema_encode(&encoder->json, frame_fields, frame, item);
}

static void put_stack(struct encoder *encoder, json_t *object, const struct stack *stack)
{
	json_t *frames = json_array();

	vec_foreach(frame, &stack->frames)
		json_append(frames, frame_object(encoder, frame));
	json_put(object, "stack", frames);
	json_put(object, "stack_complete", json_boolean(stack->complete));
}

static json_t *node(struct encoder *encoder, const struct chain_node *node)
{
	json_t *object = json_object();

	json_put(object, "type", json_string(node_type_names[node->type]));
	json_put(object, "name", string(encoder, node->name));
	put_known_number(object, "count", node->count > 1 ? node->count : 0);
	put_known_number(object, "pid", node->pid);
	put_known_number(object, "tid", node->tid);
	put_known_number(object, "goroutine", node->goroutine);
	if (node_type_has(node->type, IS_TASK) || node->exe) {
		json_put(object, "exe", string(encoder, node->exe));
		json_put(object, "cgroup", string(encoder, node->cgroup));
		json_put(object, "ns_pid", node->ns_pid ? json_integer(node->ns_pid) : json_null());
	}
	put_known_text(encoder, object, "command", node->command);
	put_known_text(encoder, object, "container_id", node->container_id);
	put_known_text(encoder, object, "container_name", node->container_name);
	put_known_text(encoder, object, "pod_uid", node->pod_uid);
	put_known_text(encoder, object, "pod_name", node->pod_name);
	put_known_text(encoder, object, "pod_namespace", node->pod_namespace);
	put_known_text(encoder, object, "unit", node->unit);
	put_known_number(object, "job", node->job);
	if (node->address)
		json_put(object, "address", hexadecimal(node->address));
	if (node->type == NODE_THREAD || node->stack.frames.count)
		put_stack(encoder, object, &node->stack);
	if (node->creator.frames.count)
		json_put(object, "created_by", frame_object(encoder, node->creator.frames.items));
	return object;
}

static json_t *chain(struct encoder *encoder, const link_vec *links)
{
	json_t *array = json_array();

	vec_foreach(link, links) {
		json_t *object = json_object();

		json_put(object, "from", node(encoder, &link->from));
		json_put(object, "to", node(encoder, &link->to));
		json_put(object, "why", string(encoder, link->why));
		put_known_text(encoder, object, "file", link->file);
		put_known_number(object, "line", link->line);
		json_put(object, "guessed", json_boolean(link->guessed));
		json_put(object, "victim", json_boolean(link->victim));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *put_event(struct encoder *encoder, json_t *object, const struct event *event)
{
	json_put(object, "time", instant(encoder, event->time ?: encoder->origin->now));
	json_put(object, "event", json_string(event_kind_names[event->kind]));
	json_put(object, "text", string(encoder, event_describe(&encoder->arena, event)));
	schema_encode(&encoder->json, event_fields, event, object);
	if (event->stack.frames.count)
		put_stack(encoder, object, &event->stack);
	return object;
}

/* The members that a `resolved` record shares with a `finding` record. */
static void put_identity(struct encoder *encoder, json_t *object, const struct record *record)
{
	const struct finding *finding = record->finding;
	json_t *pids = json_array();

	vec_foreach(pid, &finding->pids)
		json_array_append_new(pids, json_integer(*pid));
	json_put(object, "id", string(encoder, finding->id));
	json_put(object, "fingerprint", string(encoder, finding->fingerprint));
	json_put(object, "site", string(encoder, finding->site));
	json_put(object, "kind", json_string(finding_kind_names[finding->kind]));
	json_put(object, "certainty", json_string(certainty_names[finding->certainty]));
	json_put(object, "severity", json_string(severity_names[record->severity]));
	json_put(object, "accepted", json_boolean(finding->accepted));
	json_put(object, "summary", string(encoder, finding->summary));
	json_put(object, "pids", pids);
	json_put(object, "units", strings(encoder, &finding->units));
	json_put(object, "unit", string(encoder, finding->unit));
	json_put(object, "since", instant(encoder, finding->since));
	json_put(object, "since_is_lower_bound", json_boolean(finding->since_is_lower_bound));
}

static void put_explanation(struct encoder *encoder, json_t *object, const struct finding *finding)
{
	json_t *timeline = json_array();

	vec_foreach(event, &finding->timeline)
		json_array_append_new(timeline, put_event(encoder, json_object(), event));
	put_known_text(encoder, object, "exit", finding->exit);
	if (finding->log.count)
		json_put(object, "log", strings(encoder, &finding->log));
	json_put(object, "ends", ending(encoder, finding->ends, finding->ends_at));
	json_put(object, "chain", chain(encoder, &finding->chain));
	json_put(object, "timeline", timeline);
	json_put(object, "notes", strings(encoder, &finding->notes));
	json_put(object, "unblock",
	         string(encoder, prose_unblock(&encoder->arena, finding->unblock, finding->unblock_effect)));
	json_put(object, "fix", string(encoder, finding->fix));
}

static void put_answer(struct encoder *encoder, json_t *object, const struct answer *answer)
{
	const char *unblock = NULL;
	json_t *cause = json_object();

	if (answer->unblock)
		unblock = prose_unblock(&encoder->arena, answer->unblock, answer->unblock_effect);
	json_put(cause, "type", json_string(cause_type_names[answer->cause]));
	json_put(cause, "node", node(encoder, &answer->cause_node));
	json_put(object, "summary", string(encoder, answer->summary));
	json_put(object, "state", json_string(answer_state_names[answer->state]));
	json_put(object, "count", json_integer(answer->count));
	json_put(object, "thread", node(encoder, &answer->thread));
	json_put(object, "since", instant(encoder, answer->since));
	json_put(object, "since_is_lower_bound", json_boolean(answer->since_is_lower_bound));
	json_put(object, "ends", ending(encoder, answer->ends, answer->ends_at));
	json_put(object, "chain", chain(encoder, &answer->chain));
	json_put(object, "cause", cause);
	json_put(object, "notes", strings(encoder, &answer->notes));
	json_put(object, "unblock", string(encoder, unblock));
	if (!unblock)
		put_known_text(encoder, object, "advice", answer->unblock_effect);
	json_put(object, "fix", string(encoder, answer->fix));
	json_put(object, "finding", string(encoder, answer->finding));
}

static void put_gap(struct encoder *encoder, json_t *object, const struct gap *gap)
{
	json_put(object, "reason", json_string(gap_reason_names[gap->reason]));
	json_put(object, "subject", string(encoder, gap->subject));
	json_put(object, "detail", string(encoder, gap->detail));
	json_put(object, "remedy", string(encoder, gap->remedy));
	json_put(object, "blind", json_boolean(gap->blind));
	put_known_number(object, "pid", gap->pid);
	put_known_number(object, "count", gap->count);
	if (!gap->fingerprint)
		return;
	json_put(object, "fingerprint", json_string(gap_fingerprint(&encoder->arena, gap)));
	json_put(object, "accepted", json_boolean(gap->accepted));
}

static void put_tally(struct encoder *encoder, json_t *object, const struct tally *tally)
{
	json_put(object, "command", string(encoder, tally->command));
	json_put(object, "complete", json_boolean(tally->complete));
	json_put(object, "status", json_integer(tally->status));
	if (tally->command_status >= 0)
		json_put(object, "command_status", json_integer(tally->command_status));
	json_put(object, "findings", json_integer(tally_total(tally)));
	for (int certainty = CERTAINTIES - 1; certainty >= 0; certainty--)
		json_put(object, certainty_names[certainty], json_integer(tally->findings[certainty]));
	json_put(object, "accepted", json_integer(tally->accepted));
	json_put(object, "resolved", json_integer(tally->resolved));
	json_put(object, "unjudged", json_integer(tally->unjudged));
	json_put(object, "events_lost", json_integer(tally->events_lost));
	json_put(object, "scans", json_integer(tally->scans));
	json_put(object, "examined",
	         json_pack("{si si si si}", "processes", tally->processes, "threads", tally->threads, "jobs",
	                   tally->jobs, "units", tally->units));
}

json_t *record_json_begin(const char *type, const struct origin *origin)
{
	struct encoder encoder = {.origin = origin};
	json_t *object = must(json_object());

	json_put(object, "schema", json_integer(SCHEMA));
	json_put(object, "time", instant(&encoder, origin->now));
	json_put(object, "type", json_string(type));
	json_put(object, "host", string(&encoder, origin->host));
	json_put(object, "boot_id", string(&encoder, origin->boot_id));
	arena_free(&encoder.arena);
	return object;
}

json_t *record_to_json(const struct record *record)
{
	struct encoder encoder = {.json.dialect = AS_RECORD, .origin = record->origin};
	json_t *object = record_json_begin(record_type_names[record->type], record->origin);

	switch (record->type) {
	case RECORD_READY:
		json_put(object, "version", json_string(HANGSNOOP_VERSION));
		json_put(object, "probes", strings(&encoder, record->probes));
		break;
	case RECORD_EVENT:
		put_event(&encoder, object, record->event);
		break;
	case RECORD_WAIT:
		put_answer(&encoder, object, record->answer);
		break;
	case RECORD_FINDING:
		put_identity(&encoder, object, record);
		put_explanation(&encoder, object, record->finding);
		break;
	case RECORD_RESOLVED:
		json_put(object, "reason", json_string(resolution_names[record->resolution]));
		put_identity(&encoder, object, record);
		break;
	case RECORD_COVERAGE:
		put_gap(&encoder, object, record->gap);
		break;
	case RECORD_SUMMARY:
		put_tally(&encoder, object, record->tally);
		break;
	}
	arena_free(&encoder.arena);
	return object;
}

const char *record_to_json_line(struct arena *arena, const struct record *record)
{
	cleanup(json_decrefp) json_t *object = record_to_json(record);
	cleanup(freep) char *line = must(json_dumps(object, JSON_COMPACT));

	return arena_strdup(arena, line);
}
