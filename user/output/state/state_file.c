#include "output/state/state_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "output/format/finding_decode.h"
#include "output/format/record_json.h"

enum {
	STATE_VERSION = 1
};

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

char *state_encode(const struct ledger *ledger, const struct origin *origin)
{
	cleanup(json_decrefp) json_t *state =
		must(json_pack("{si ss sI s[]}", "version", STATE_VERSION, "boot_id", origin->boot_id ?: "",
	                       "wall_offset", (json_int_t)origin->wall_offset, "open"));
	cleanup(freep) char *text = NULL;

	vec_foreach(entry, &ledger->entries) {
		struct record record = {RECORD_FINDING, origin, .finding = &entry->finding};

		if (!entry->closed)
			json_array_append_new(json_object_get(state, "open"),
			                      json_pack("{so si sb}", "record", record_to_json(&record),
			                                "paged", entry->paged, "owed_to_journal",
			                                entry->owed_to_journal));
	}
	text = must(json_dumps(state, JSON_COMPACT));
	return strlen(text) > STATE_FILE_LIMIT ? NULL : take(text);
}
