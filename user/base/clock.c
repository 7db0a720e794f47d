#include "base/clock.h"

#include <ctype.h>
#include <strings.h>

nsec_t clock_read(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

void clock_sleep(nsec_t duration)
{
	struct timespec time = {duration / SECOND, duration % SECOND};

	if (duration > 0)
		nanosleep(&time, NULL);
}

static nsec_t unit_named(const char *name, size_t length)
{
	static const struct {
		const char *name;
		nsec_t size;
	} units[] = {{"us", USEC},    {"ms", MSEC}, {"s", SECOND}, {"sec", SECOND}, {"m", MINUTE},
	             {"min", MINUTE}, {"h", HOUR},  {"d", DAY},    {"w", 7 * DAY}};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
			return units[i].size;
	return 0;
}

int duration_parse(const char *text, nsec_t *ret)
{
	double total = 0;
	bool first = true;

	do {
		size_t digits, letters = 0;
		double number;
		nsec_t unit;
		char *end;

		text += strspn(text, " \t");
		digits = strspn(text, "0123456789.");
		number = strtod(text, &end);
		if (!digits || end != text + digits)
			return -EINVAL;
		text = end + strspn(end, " \t");
		while (isalpha((uint8_t)text[letters]))
			letters++;
		unit = first && !*text ? SECOND : unit_named(text, letters);
		if (!unit)
			return -EINVAL;
		total += number * (double)unit;
		text += letters + strspn(text + letters, " \t");
		first = false;
	} while (*text);
	if (total > (double)(3650 * DAY))
		return -ERANGE;
	*ret = (nsec_t)total;
	return 0;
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

const char *wall_time_format(struct arena *arena, nsec_t wall)
{
	time_t seconds = MAX(wall, 0) / SECOND;
	char date[32];
	struct tm parts;

	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	return arena_printf(arena, "%s.%06ldZ", date, (long)(MAX(wall, 0) % SECOND / USEC));
}
