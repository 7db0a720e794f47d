/* Queries to a systemd manager about its jobs and units. Each returns 0 or a negative errno, and leaves it to
 * the caller to set the state of the fact (see model/fact.h). */
#pragma once

#include "model/manager.h"
#include "systemd/bus.h"

int jobs_read(sd_bus *bus, struct manager *manager);
/* Marks the jobs that have changed or gone since they were read. */
int jobs_confirm(sd_bus *bus, struct manager *manager);
int job_blockers_read(sd_bus *bus, struct manager *manager, struct job *job);

/* Fails with -ENOENT for a unit that is not loaded, without loading it. */
int unit_read(sd_bus *bus, struct unit *unit);
/* Reads one of a unit's lists of other units, such as After. */
int unit_read_list(sd_bus *bus, const char *unit, const char *property, struct arena *arena, string_vec *ret);
/* Gives the unit's real name, which differs if `name` is an alias. Fails with -ENOENT if
 * there is no such unit. */
int unit_resolve(sd_bus *bus, struct arena *arena, const char *name, const char **ret);
/* Lists failed and restarting services and the timers that are not waiting in `suspects`, and the waiting
 * timers in `waiting_timers`. If `steady`, a table of services known to be stable, is given, the running
 * services that it lacks are suspects too. */
int survey_read(sd_bus *bus, struct manager *manager, const struct table *steady);
