/* The dependencies between units: those that are written, and those that systemd adds. */
#pragma once

#include "audit/units/unit_set.h"

void unit_relations_add(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings);
/* Once every unit is loaded: orders targets after what they want, and marks what starts at boot. */
void unit_relations_finish(struct unit_set *set);
