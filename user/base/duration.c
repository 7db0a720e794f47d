#include "base/duration.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

static nsec_t unit_named(const char *name, size_t length, enum duration_syntax syntax)
{
	static const struct {
		const char *names[5];
		nsec_t size;
	} units[] = {
		{{"us", "usec"}, USEC},
		{{"ms", "msec"}, MSEC},
		{{"", "s", "sec", "second", "seconds"}, SECOND},
		{{"m", "min", "minute", "minutes"}, MINUTE},
		{{"h", "hr", "hour", "hours"}, HOUR},
		{{"d", "day", "days"}, DAY},
		{{"w", "week", "weeks"}, 7 * DAY},
		{{"M", "month", "months"}, YEAR / 12},
		{{"y", "year", "years"}, YEAR},
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (strlen(units[i].names[j]) == length &&
			    !(syntax == AS_TYPED ? strncasecmp : strncmp)(units[i].names[j], name, length))
				return units[i].size;
	return 0;
}

bool duration_parse(const char *text, enum duration_syntax syntax, nsec_t *ret)
{
	double total = 0;

	if (syntax == IN_UNIT_FILE && text_is(text, "infinity")) {
		*ret = DURATION_INFINITE;
		return true;
	}
	if (syntax == AS_TYPED)
		text += strspn(text, " \t");
	for (bool first = true; first || *text; first = false) {
		size_t digits = strspn(text, "0123456789."), letters = 0;
		char *end;
		double number = strtod(text, &end);
		nsec_t unit;

		if (!digits || end != text + digits)
			return false;
		text = end + strspn(end, " \t");
		while (isalpha((unsigned char)text[letters]))
			letters++;
		unit = unit_named(text, letters, syntax);
		if (!unit || (syntax == AS_TYPED && !letters && (!first || *text)))
			return false;
		total += number * (double)unit;
		text += letters + strspn(text + letters, " \t");
	}
	*ret = total < (double)(100 * YEAR) ? (nsec_t)total : DURATION_INFINITE;
	return true;
}

const char *duration_format(struct arena *arena, nsec_t duration)
{
	long seconds = MAX(duration, 0) / SECOND;

	if (duration >= DAY)
		return arena_printf(arena, "%ldd %ldh", seconds / 86400, seconds / 3600 % 24);
	if (duration >= HOUR)
		return arena_printf(arena, "%ldh %ldm", seconds / 3600, seconds / 60 % 60);
	if (duration >= MINUTE)
		return arena_printf(arena, "%ldm %lds", seconds / 60, seconds % 60);
	if (duration >= 10 * SECOND)
		return arena_printf(arena, "%lds", seconds);
	return arena_printf(arena, "%.1fs", (double)MAX(duration, 0) / SECOND);
}
