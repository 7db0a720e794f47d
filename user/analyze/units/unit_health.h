/* Faults of a systemd unit that do not show in the wait graph. Each unit_find_*() function adds a finding if
 * the unit has that fault. */
#pragma once

#include "analyze/findings/finding_class.h"

void unit_find_abandoned(struct analysis *analysis, const struct manager *manager, const struct unit *unit);
void unit_find_restart_loop(struct analysis *analysis, const struct manager *manager,
                            const struct unit *unit);
void unit_find_starved_timer(struct analysis *analysis, const struct manager *manager,
                             const struct unit *unit);
/* Unless `is_whole`, only those whose cycle has a unit of the scope. */
void manager_find_dropped_jobs(struct analysis *analysis, const struct manager *manager, bool is_whole);

/* Picks the units of each manager that are worth asking about, and looks for all these faults. */
void units_examine(struct analysis *analysis);
/* The latest of a unit's traced events, oldest first. A user's manager is not traced. */
event_vec unit_timeline(struct analysis *analysis, const struct manager *manager, const char *unit);
/* As finding_conclude(). A finding about a user's unit also lists user@UID.service, and its id is that
 * user's. */
void unit_conclude(struct analysis *analysis, const struct manager *manager, struct finding *finding,
                   const char *occurrence, const char *cause);
/* The manager that such a finding is about, or NULL if the snapshot lacks it. */
const struct manager *unit_finding_manager(const struct snapshot *snapshot, const struct finding *finding);
