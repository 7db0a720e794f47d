/* Asking a systemd manager. Each returns 0 or a negative errno, and leaves it to the caller to
 * mark the fact. */
#pragma once

#include "model/manager.h"
#include "systemd/bus.h"

int jobs_read(sd_bus *bus, struct manager *manager);
/* Marks the jobs that have changed or gone since they were read. */
int jobs_confirm(sd_bus *bus, struct manager *manager);
int job_blockers_read(sd_bus *bus, struct manager *manager, struct job *job);

/* Fails with -ENOENT for a unit that is not loaded, without loading it. */
int unit_read(sd_bus *bus, struct unit *unit);
/* One of its lists of other units, such as After. */
int unit_read_list(sd_bus *bus, const char *unit, const char *property, struct arena *arena, string_vec *ret);
/* Whether the unit exists, and the name that it really has if this is an alias. */
int unit_resolve(sd_bus *bus, struct arena *arena, const char *name, const char **ret);
/* Failed and restarting services, and timers that are not waiting. Given a table of the services that are
 * known to be steady, also the other running ones. */
int survey_read(sd_bus *bus, struct manager *manager, const struct table *steady);
