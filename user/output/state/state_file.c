#include "output/state/state_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "output/format/finding_decode.h"
#include "output/format/record_json.h"
#include "schema/json.h"

enum {
	STATE_VERSION = 1
};

/* Earlier releases saved neither of these. */
static void restore_alert(struct ledger *ledger, struct ledger_entry *entry, const json_t *severity,
                          const json_t *labels)
{
	struct alert_labels saved;

	for (enum severity level = 0; level < SEVERITIES; level++)
		if (text_is(json_string_value(severity), severity_names[level]))
			entry->severity = level;
	for (int label = 0; label < ALERT_LABELS; label++)
		saved.values[label] = json_string_value(json_object_get(labels, alert_label_names[label]));
	entry->labels = alert_labels_copy(&ledger->arena, &saved);
}

static int restore_entry(struct ledger *ledger, json_t *item, nsec_t wall_offset)
{
	struct ledger_entry *entry;
	struct finding finding;
	int paged, owed;
	json_t *record;

	if (json_unpack(item, "{so si sb}", "record", &record, "paged", &paged, "owed_to_journal", &owed) <
	            0 ||
	    paged < 0 || paged > CERTAINTIES ||
	    finding_decode(&ledger->arena, record, wall_offset, &finding) < 0)
		return -EBADMSG;
	entry = ledger_restore(ledger, &finding);
	restore_alert(ledger, entry, json_object_get(record, "severity"), json_object_get(item, "labels"));
	entry->paged = paged;
	entry->owed_to_journal = owed;
	return 0;
}

int state_parse(struct ledger *ledger, const char *content, size_t size, struct origin *origin)
{
	cleanup(json_decrefp) json_t *state = json_loadb(content, size, 0, NULL);
	json_int_t wall_offset;
	const char *boot_id;
	json_t *open, *item;
	size_t index;
	int version;

	if (json_unpack(state, "{si ss sI so}", "version", &version, "boot_id", &boot_id, "wall_offset",
	                &wall_offset, "open", &open) < 0 ||
	    version != STATE_VERSION || !json_is_array(open) || wall_offset < -LATEST_WALL_TIME ||
	    wall_offset > LATEST_WALL_TIME)
		return -EBADMSG;
	if (!text_is(boot_id, origin->boot_id))
		return 0;
	json_array_foreach(open, index, item) {
		if (restore_entry(ledger, item, wall_offset) < 0) {
			ledger->entries.count = 0;
			return -EBADMSG;
		}
	}
	origin->wall_offset = wall_offset;
	return 0;
}

int state_load(struct ledger *ledger, const char *path, struct origin *origin)
{
	cleanup(arena_free) struct arena arena = {};
	char *content;
	size_t size;
	int r = file_read(&arena, path, STATE_FILE_LIMIT, &content, &size);

	if (r == 0)
		r = state_parse(ledger, content, size, origin);
	if (r != -EBADMSG && r != -EFBIG)
		return r == -ENOENT ? 0 : r;
	return rename(path, arena_printf(&arena, "%s.corrupt", path)) < 0 ? -errno : -EBADMSG;
}

static json_t *encode_labels(const struct alert_labels *labels)
{
	json_t *object = must(json_object());

	for (int label = 0; label < ALERT_LABELS; label++)
		if (labels->values[label])
			json_put(object, alert_label_names[label],
			         json_string_nocheck(labels->values[label]));
	return object;
}

char *state_encode(const struct ledger *ledger, const struct origin *origin)
{
	cleanup(json_decrefp) json_t *state =
		must(json_pack("{si ss sI s[]}", "version", STATE_VERSION, "boot_id", origin->boot_id ?: "",
	                       "wall_offset", (json_int_t)origin->wall_offset, "open"));
	cleanup(freep) char *text = NULL;

	vec_foreach(entry, &ledger->entries) {
		struct record record = record_of_entry(RECORD_FINDING, origin, entry);

		if (!entry->closed)
			json_array_append_new(json_object_get(state, "open"),
			                      json_pack("{so so si sb}", "record", record_to_json(&record),
			                                "labels", encode_labels(&entry->labels), "paged",
			                                entry->paged, "owed_to_journal",
			                                entry->owed_to_journal));
	}
	text = must(json_dumps(state, JSON_COMPACT));
	return strlen(text) > STATE_FILE_LIMIT ? NULL : take(text);
}
