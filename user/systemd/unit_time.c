#include "systemd/unit_time.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "systemd/unit_file.h"

/* The values below `limit` that "*", "0/5" or "1,4..6" stands for, as a bit mask. */
static uint64_t field_values(const char *field, long limit)
{
	uint64_t values = 0;
	char *at = (char *)field;

	do {
		bool any = *at == '*';
		long first = any ? 0 : strtol(at, &at, 10), last = any ? limit : first, step = 1;
		bool range = text_after(at += any, "..");

		if (range)
			last = strtol(at + 2, &at, 10);
		if (*at == '/') {
			step = strtol(at + 1, &at, 10);
			last = range ? last : limit;
		}
		if (first < 0 || step < 1)
			return 0;
		for (long value = first; value <= last && value < limit; value += MIN(step, limit))
			values |= UINT64_C(1) << value;
	} while (*at++ == ',');
	return values;
}

/* The smallest distance between two of the values, wrapping around at `limit`; 0 if there is only one. */
static int least_step(uint64_t values, int limit)
{
	int least = 0;

	for (int i = 0, previous = -1; i < 2 * limit; i++) {
		if (!(values >> i % limit & 1))
			continue;
		if (previous >= 0 && i - previous < (least ?: limit))
			least = i - previous;
		previous = i;
	}
	return least;
}

nsec_t calendar_period(const char *expression)
{
	static const struct {
		const char *name;
		nsec_t period;
	} shorthands[] = {{"minutely", MINUTE}, {"hourly", HOUR},      {"daily", DAY},
	                  {"weekly", 7 * DAY},  {"monthly", 28 * DAY}, {"yearly", 365 * DAY}};
	cleanup(arena_free) struct arena arena = {};
	string_vec words = unit_file_split(&arena, expression);

	vec_foreach(word, &words) {
		const char *minutes = strchr(*word, ':'),
			   *seconds = minutes ? strchr(minutes + 1, ':') : NULL;

		for (size_t i = 0; i < ARRAY_SIZE(shorthands); i++)
			if (strcasecmp(*word, shorthands[i].name) == 0)
				return shorthands[i].period;
		if (!minutes)
			continue;
		return (seconds ? least_step(field_values(seconds + 1, 60), 60) * SECOND : 0)
		               ?: least_step(field_values(minutes + 1, 60), 60) * MINUTE
		               ?: least_step(field_values(*word, 24), 24) * HOUR
		               ?: word == words.items || text_is(words.items[0], "*-*-*") ? DAY : 0;
	}
	return 0;
}
