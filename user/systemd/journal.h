/* Reads the host's journal for this boot. Both functions open its files, and so can block on their disk. */
#pragma once

#include "model/manager.h"

/* Whose messages to read. */
struct journal_author {
	int manager_pid;
	int uid; /* of a user's manager; -1 for the system's */
	char boot_id[37];
};

/* Appends the start jobs that the manager has deleted to break a cycle of orderings, the oldest first. Fails
 * with -ENODATA if the journal has nothing of this boot. */
int journal_read_dropped_jobs(const struct journal_author *author, struct arena *arena, dropped_job_vec *ret);

struct unit_log {
	string_vec lines;
	int exit_code; /* as si_code; 0 if the journal has no exit */
	int exit_status;
};

/* Gives the last lines of the last run of the unit that wrote any between the two times, and how its main
 * process last ended. */
int journal_read_unit_log(const struct journal_author *author, const char *unit, nsec_t from, nsec_t until,
                          struct arena *arena, struct unit_log *ret);
