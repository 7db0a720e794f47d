#include "output/sink/journal.h"

#include <sys/stat.h>
#include <syslog.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format/containers.h"
#include "output/format/prose.h"
#include "output/format/record_json.h"

enum {
	MOST_VALUES_OF_A_FIELD = 64
};

static const char *const message_ids[RECORD_TYPES] = {
	[RECORD_READY] = "c3f6cec1d3e9432dbb094b057d0f3f21",
	[RECORD_EVENT] = "651adc016c2c4c6a8446f9ad2f8d9737",
	[RECORD_FINDING] = "ee816e4c2d00425d97ef1cf92f386407",
	[RECORD_RESOLVED] = "861945d9e41b42b4892ee7484a01d652",
	[RECORD_COVERAGE] = "577f519bc3384155a6fa2c76ab04e46f",
	[RECORD_SUMMARY] = "6190d7e1495249c5b190d71b9f48f96d",
};

struct entry {
	struct arena *arena;
	string_vec fields;
};

/* The message has one field on each line. Fields are printable, so none contains a newline. */
static int deliver(const char *bytes, size_t size)
{
	cleanup(arena_free) struct arena arena = {};
	char *rest = arena_strndup(&arena, bytes, size);
	VEC(struct iovec) fields = {};

	for (char *field; (field = strsep(&rest, "\n"));)
		vec_push(&arena, &fields, (struct iovec){field, strlen(field)});
	return sd_journal_sendv(fields.items, (int)fields.count);
}

void journal_open(struct journal *journal)
{
	*journal = (struct journal){.writer = async_writer_for_function(deliver)};
}

void journal_close(struct journal *journal)
{
	if (journal->writer)
		async_writer_drain(journal->writer, SECOND);
	async_writer_free(take(journal->writer));
}

bool journal_owns_fd(int fd)
{
	cleanup(arena_free) struct arena arena = {};
	struct stat status;

	return fstat(fd, &status) == 0 &&
	       text_is(getenv("JOURNAL_STREAM"),
	               arena_printf(&arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino));
}

static void add(struct entry *entry, const char *name, const char *value)
{
	if (value)
		vec_push(entry->arena, &entry->fields,
		         arena_printf(entry->arena, "%s=%s", name, text_printable(entry->arena, value)));
}

static void add_number(struct entry *entry, const char *name, int64_t value)
{
	add(entry, name, arena_printf(entry->arena, "%" PRId64, value));
}

/* All findings have one MESSAGE_ID, for filters to match. So each kind's own entry in the catalog has another
 * id, which is made from its name. */
static void add_catalog_id(struct entry *entry, enum finding_kind kind)
{
	const char *name = finding_kind_names[kind];

	add(entry, "HANGSNOOP_CATALOG_ID",
	    arena_printf(entry->arena, "%.16s%016" PRIx64, message_ids[RECORD_FINDING],
	                 hash_bytes(name, strlen(name))));
}

static void add_cause(struct entry *entry, const struct finding *finding)
{
	struct alert_labels labels = alert_labels_of(entry->arena, finding);

	add(entry, "HANGSNOOP_WORKLOAD", labels.values[LABEL_WORKLOAD]);
	add(entry, "HANGSNOOP_PROGRAM", labels.values[LABEL_PROGRAM]);
	add(entry, "HANGSNOOP_SCRIPT", labels.values[LABEL_SCRIPT]);
	add(entry, "HANGSNOOP_CONTAINER_NAME", labels.values[LABEL_CONTAINER_NAME]);
	add(entry, "HANGSNOOP_POD_NAME", labels.values[LABEL_POD_NAME]);
	add(entry, "HANGSNOOP_POD_NAMESPACE", labels.values[LABEL_POD_NAMESPACE]);
}

static void add_finding(struct entry *entry, const struct record *record)
{
	const struct finding *finding = record->finding;

	add(entry, "HANGSNOOP_ID", finding->id);
	add(entry, "HANGSNOOP_FINGERPRINT", finding->fingerprint);
	add(entry, "HANGSNOOP_SITE", finding->site);
	add(entry, "HANGSNOOP_KIND", finding_kind_names[finding->kind]);
	add(entry, "HANGSNOOP_CERTAINTY", certainty_names[finding->certainty]);
	add(entry, "HANGSNOOP_SEVERITY", severity_names[record->severity]);
	add(entry, "HANGSNOOP_ACCEPTED", finding->accepted ? "true" : "false");
	add(entry, "HANGSNOOP_SUMMARY", finding->summary);
	add(entry, "HANGSNOOP_SINCE",
	    wall_time_format(entry->arena, finding->since + record->origin->wall_offset));
	add(entry, "HANGSNOOP_ENDS", ends_names[finding->ends]);
	for (size_t i = 0; i < MIN(finding->units.count, MOST_VALUES_OF_A_FIELD); i++)
		add(entry, "HANGSNOOP_UNIT", finding->units.items[i]);
	for (size_t i = 0; i < MIN(finding->pids.count, MOST_VALUES_OF_A_FIELD); i++)
		add_number(entry, "HANGSNOOP_PID", finding->pids.items[i]);
	add_cause(entry, finding);
	if (record->type == RECORD_RESOLVED) {
		add(entry, "HANGSNOOP_REASON", resolution_names[record->resolution]);
		return;
	}
	add_catalog_id(entry, finding->kind);
	add(entry, "HANGSNOOP_EXIT", finding->exit);
	for (size_t i = finding->log.count - MIN(finding->log.count, MOST_VALUES_OF_A_FIELD);
	     i < finding->log.count; i++)
		add(entry, "HANGSNOOP_LOG", finding->log.items[i]);
	add(entry, "HANGSNOOP_UNBLOCK",
	    prose_unblock(entry->arena, finding->unblock, finding->unblock_effect));
	add(entry, "HANGSNOOP_FIX", finding->fix);
	/* With this field, `systemctl status` shows the entry under the affected unit. */
	add(entry, "OBJECT_SYSTEMD_UNIT", finding->unit);
}

static void add_gap(struct entry *entry, const struct gap *gap)
{
	add(entry, "HANGSNOOP_REASON", gap_reason_names[gap->reason]);
	add(entry, "HANGSNOOP_SUBJECT", gap->subject);
	add(entry, "HANGSNOOP_BLIND", gap->blind ? "true" : "false");
	add(entry, "HANGSNOOP_REMEDY", gap->remedy ?: "none is known");
	if (gap->count)
		add_number(entry, "HANGSNOOP_COUNT", gap->count);
}

/* The unit's journal lines stay out of it: `journalctl -u` shows this entry right below them. */
static const char *finding_message(struct arena *arena, const struct record *record)
{
	const struct finding *finding = record->finding;
	string_vec parts = {}, containers = container_sentences(arena, NULL, NULL, &finding->chain);

	vec_push(arena, &parts,
	         arena_printf(arena, "%s %s", prose_label(arena, finding),
	                      prose_verdict(arena, finding, record->origin)));
	if (finding->exit)
		vec_push(arena, &parts, arena_printf(arena, "last run: %s", finding->exit));
	if (containers.count)
		vec_push(arena, &parts, containers.items[0]);
	return text_join(arena, &parts, "; ");
}

static const char *message(struct arena *arena, const struct record *record)
{
	switch (record->type) {
	case RECORD_READY:
		return arena_printf(arena, "Watching: %s", prose_probes(arena, record->probes));
	case RECORD_EVENT:
		return event_describe(arena, record->event);
	case RECORD_WAIT:
		return record->answer->summary;
	case RECORD_FINDING:
		return finding_message(arena, record);
	case RECORD_RESOLVED:
		return arena_printf(arena, "RESOLVED (%s) %s", resolution_names[record->resolution],
		                    prose_resolution(arena, record));
	case RECORD_COVERAGE:
		return arena_printf(arena, "%s %s", prose_gap_label(record->gap),
		                    prose_gap(arena, record->gap));
	case RECORD_SUMMARY:
		break;
	}
	return prose_tally(arena, record->tally);
}

static int priority(const struct record *record, bool page)
{
	static const int alerts[SEVERITIES] = {LOG_NOTICE, LOG_WARNING, LOG_ERR};

	if (record->type == RECORD_FINDING && page)
		return alerts[record->severity];
	if (record->type == RECORD_COVERAGE)
		return record->gap->blind ? LOG_WARNING : LOG_NOTICE;
	if (record->type == RECORD_RESOLVED)
		return LOG_NOTICE;
	return record->type == RECORD_EVENT ? LOG_DEBUG : LOG_INFO;
}

static void send_entry(struct journal *journal, const struct record *record, bool page, int64_t stands_for)
{
	cleanup(arena_free) struct arena arena = {};
	struct entry entry = {.arena = &arena};
	const char *text;

	add(&entry, "MESSAGE", message(&arena, record));
	add(&entry, "MESSAGE_ID", message_ids[record->type]);
	add_number(&entry, "PRIORITY", priority(record, page));
	add(&entry, "SYSLOG_IDENTIFIER", "hangsnoop");
	add(&entry, "HANGSNOOP_TYPE", record_type_names[record->type]);
	if (record->finding)
		add_finding(&entry, record);
	if (record->gap)
		add_gap(&entry, record->gap);
	add(&entry, "HANGSNOOP_RECORD", record_to_json_line(&arena, record));
	text = text_join(&arena, &entry.fields, "\n");
	async_writer_send(journal->writer, text, strlen(text),
	                  (struct write_losses){stands_for, .vital = record->type != RECORD_EVENT});
}

bool journal_has_room(const struct journal *journal, enum record_type type)
{
	return journal->writer && journal->sent[type] < JOURNAL_BURST;
}

void journal_report(struct journal *journal, const struct record *record, bool page)
{
	if (!journal->writer)
		return;
	journal_tick(journal, record->origin);
	if (journal_has_room(journal, record->type)) {
		journal->sent[record->type]++;
		send_entry(journal, record, page, 1);
	} else {
		journal->suppressed++;
	}
}

void journal_end_interval(struct journal *journal, const struct origin *origin)
{
	struct gap gap = {
		GAP_OUTPUT_LOST, "the journal",
		.detail = "entries were left out, as they came too fast or journald did not take them"};

	if (!journal->writer)
		return;
	gap.count = journal->suppressed + async_writer_take_losses(journal->writer).count;
	if (gap.count)
		send_entry(journal, &(struct record){RECORD_COVERAGE, origin, .gap = &gap}, false, gap.count);
	*journal = (struct journal){journal->writer, .interval_start = origin->now};
}

void journal_tick(struct journal *journal, const struct origin *origin)
{
	if (origin->now - journal->interval_start >= JOURNAL_INTERVAL)
		journal_end_interval(journal, origin);
}
