#include "output/state/gap_ledger.h"

gap_vec gap_ledger_update(struct gap_ledger *ledger, const gap_vec *current, nsec_t now, struct arena *arena)
{
	struct gap_ledger next = {};
	struct table recent = {};
	gap_vec news = {};

	vec_foreach(told, &ledger->told)
		if (now - told->last_seen < GAP_MEMORY || told->current)
			table_set_string(arena, &recent, told->key, told);
	vec_foreach(gap, current) {
		const char *key = arena_printf(&next.arena, "%d %s", gap->reason, gap->subject ?: "");
		struct reported_gap *told = table_get_string(&recent, key);
		bool was_blind = told && told->blind;

		if (!told || (gap->blind && !was_blind))
			vec_push(arena, &news, *gap);
		vec_push(&next.arena, &next.told,
		         (struct reported_gap){key, now, gap->blind || was_blind, true});
		if (told)
			told->key = NULL;
	}
	vec_foreach(told, &ledger->told)
		if (told->key && now - told->last_seen < GAP_MEMORY)
			vec_push(&next.arena, &next.told,
			         (struct reported_gap){arena_strdup(&next.arena, told->key), told->last_seen,
			                               told->blind, false});
	arena_free(&ledger->arena);
	*ledger = next;
	return news;
}
