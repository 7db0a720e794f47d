/* Faults of a systemd unit that do not show in the wait graph. Each unit_find_*() function adds a finding if
 * the unit has that fault. */
#pragma once

#include "analyze/findings/finding_class.h"

void unit_find_abandoned(struct analysis *analysis, const struct manager *manager, const struct unit *unit);
void unit_find_restart_loop(struct analysis *analysis, const struct manager *manager,
                            const struct unit *unit);
void unit_find_starved_timer(struct analysis *analysis, const struct manager *manager,
                             const struct unit *unit);

/* Picks the units that are worth asking about, and looks for all three faults. */
void units_examine(struct analysis *analysis);
/* The latest of a unit's traced events, oldest first. */
event_vec unit_timeline(struct analysis *analysis, const char *unit);
/* "exited with status 1" */
const char *unit_last_exit(struct arena *arena, const struct unit *unit);
