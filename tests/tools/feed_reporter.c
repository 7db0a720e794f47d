/* Feeds made-up verdicts to a reporter: feed_reporter SETTINGS REPLY_FD, then a JSON request a line on stdin.
 * tests/support/made_up.py is the other end. */
#include <malloc.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format/finding_decode.h"
#include "output/reporter.h"

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_int_t number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static int choice(const json_t *object, const char *key, const char *const *names, int count)
{
	while (--count && !text_is(text(object, key), names[count]))
		;
	return count;
}

/* Each character stands for one byte, so that a request can carry invalid UTF-8. */
static void narrow_strings(json_t *value)
{
	const char *key;
	json_t *item;
	size_t index;

	json_object_foreach(value, key, item)
		narrow_strings(item);
	json_array_foreach(value, index, item)
		narrow_strings(item);
	if (json_is_string(value)) {
		cleanup(freep) char *bytes = must(calloc(1, json_string_length(value) + 1));
		char *end = bytes;

		for (const uint8_t *wide = (const uint8_t *)json_string_value(value); *wide; wide++, end++) {
			*end = (char)(*wide < 0x80 ? *wide : wide[0] << 6 | (wide[1] & 0x3f));
			wide += *wide >= 0x80;
		}
		json_string_set_nocheck(value, bytes);
	}
}

static bool explain_absence(void *request, unused const struct finding *finding, enum resolution *ret)
{
	*ret = choice(request, "absence", resolution_names, RESOLUTIONS);
	return text(request, "absence") != NULL;
}

static char *evidence(void *request, const struct finding *finding, unused const struct origin *origin)
{
	char *content;

	return asprintf(&content, "%s %s\n", finding->id, text(request, "evidence") ?: "") < 0 ? NULL
	                                                                                       : content;
}

static struct finding decode(struct arena *arena, const json_t *object, const struct origin *origin)
{
	struct finding finding;

	if (finding_decode(arena, object, origin->wall_offset, &finding) < 0)
		abort();
	finding.unblock_effect = text(object, "unblock_effect");
	return finding;
}

/* An answer comes as a finding with more fields, whose first link leads from its thread to its cause. */
static struct answer decode_answer(struct arena *arena, const json_t *object, const struct origin *origin)
{
	struct finding shared = decode(arena, object, origin);
	const struct link *ends = shared.chain.items;

	return (struct answer){
		.thread = ends->from,
		.count = (int)number(object, "count"),
		.state = choice(object, "state", answer_state_names, ANSWER_STATES),
		.summary = shared.summary,
		.doing = ends->why,
		.since = shared.since,
		.since_is_lower_bound = shared.since_is_lower_bound,
		.ends = shared.ends,
		.ends_at = shared.ends_at,
		.chain = {shared.chain.items + 1, shared.chain.count - 1, shared.chain.count - 1},
		.cause = choice(object, "cause", cause_type_names, CAUSE_TYPES),
		.cause_node = ends->to,
		.notes = shared.notes,
		.unblock = *shared.unblock ? shared.unblock : NULL,
		.unblock_effect = shared.unblock_effect,
		.fix = *shared.fix ? shared.fix : NULL,
		.finding = text(object, "finding"),
	};
}

static void feed_verdict(struct reporter *reporter, json_t *request, const struct origin *origin)
{
	cleanup(verdict_free) struct verdict verdict = {.origin = *origin,
	                                                .processes = 212,
	                                                .threads = 1840,
	                                                .jobs = 2,
	                                                .oldest_job_age = 90 * SECOND};
	const json_t *item;
	size_t index;

	verdict.asked = json_is_array(json_object_get(request, "answers"));
	verdict.unjudged = (int)number(request, "unjudged");
	json_array_foreach(json_object_get(request, "answers"), index, item)
		vec_push(&verdict.arena, &verdict.answers, decode_answer(&verdict.arena, item, origin));
	json_array_foreach(json_object_get(request, "findings"), index, item)
		vec_push(&verdict.arena, &verdict.findings, decode(&verdict.arena, item, origin));
	json_array_foreach(json_object_get(request, "gaps"), index, item)
		gap_add(&verdict.arena, &verdict.gaps,
		        (struct gap){choice(item, "reason", gap_reason_names, GAP_REASONS),
		                     text(item, "subject"), text(item, "detail"), text(item, "remedy"),
		                     .blind = json_is_true(json_object_get(item, "blind"))});
	reporter_verdict(reporter, &verdict, &(struct verdict_source){request, explain_absence, evidence});
}

/* Returns the exit status, or -1 to go on. */
static int obey(struct reporter *reporter, json_t *request, const struct origin *origin)
{
	const char *verb = text(request, "do"), *probe = "made-up probes";
	struct event event = {EVENT_JOB_RUNNING, origin->now, .job = 7, .unit = text(request, "unit")};

	if (text_is(verb, "ready"))
		reporter_ready(reporter, origin, &(string_vec){&probe, 1, 1});
	else if (text_is(verb, "verdict"))
		feed_verdict(reporter, request, origin);
	else if (text_is(verb, "events"))
		for (json_int_t left = number(request, "count"); left; left--)
			reporter_event(reporter, origin, &event);
	else if (text_is(verb, "lose"))
		reporter_events_lost(reporter, origin, number(request, "count"));
	else if (text_is(verb, "reload"))
		reporter_reload(reporter);
	else
		return reporter_finish(reporter, origin, (int)number(request, "command_status"));
	return -1;
}

static struct report_settings read_settings(const json_t *object)
{
	static const char *const formats[] = {"text", "json", "dot", "html"};

	return (struct report_settings){
		.command = text(object, "command"),
		.continuous = text_is(text(object, "command"), "watch"),
		.format = choice(object, "format", formats, ARRAY_SIZE(formats)),
		.fail_on = choice(object, "fail_on", certainty_names, CERTAINTIES),
		.journal = json_is_true(json_object_get(object, "journal")),
		.accept_file = text(object, "accept_file"),
		.evidence_dir = text(object, "evidence_dir"),
		.state_dir = text(object, "state_dir"),
		.metrics_listen = text(object, "metrics_listen"),
		.metrics_file = text(object, "metrics_file"),
	};
}

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes()
	                                               : heap.uordblks + heap.hblkhd;
}

int main(int argc, char **argv)
{
	cleanup(json_decrefp) json_t *options = argc == 3 ? json_loads(argv[1], 0, NULL) : NULL;
	struct report_settings settings = read_settings(options);
	cleanup(freep) char *line = NULL;
	struct reporter *reporter;
	nsec_t skipped = 0;
	size_t capacity = 0;
	int status = -1;

	if (!options || reporter_new(&settings, &reporter) < 0)
		return EXIT_UNKNOWN;
	while (status < 0 && getline(&line, &capacity, stdin) > 0) {
		cleanup(json_decrefp) json_t *request = json_loads(line, 0, NULL);

		narrow_strings(request);
		skipped += number(request, "after") * SECOND;
		status =
			obey(reporter, request,
		             &(struct origin){text(request, "host") ?: "db7",
		                              text(options, "boot_id") ?: "first-boot", clock_now() + skipped,
		                              number(options, "wall_offset") ?: clock_wall_offset()});
		dprintf((int)strtol(argv[2], NULL, 10), "%zu\n", heap_in_use());
	}
	reporter_free(reporter);
	return status;
}
