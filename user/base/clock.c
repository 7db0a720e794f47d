#include "base/clock.h"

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

const char *wall_time_format(struct arena *arena, nsec_t wall)
{
	time_t seconds = MAX(wall, 0) / SECOND;
	char date[32];
	struct tm parts;

	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	return arena_printf(arena, "%s.%06ldZ", date, (long)(MAX(wall, 0) % SECOND / USEC));
}
