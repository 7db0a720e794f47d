/* The dependencies between units: those that are written, and those that systemd adds. */
#pragma once

#include "audit/units/unit_set.h"

/* A set of relations has a bit for each, and these two for the kind of pull. */
#define RELATES(relation) (1U << RELATION_##relation)
#define PULL_REQUIRED (1U << RELATIONS)
#define PULL_ONLY_CHECKS (2U << RELATIONS)
#define REQUIRES (RELATES(PULLS) | PULL_REQUIRED | RELATES(STOPPED_BY))

/* Relates the unit to `dependency.unit`, if that is not NULL, and that unit back to it. */
void unit_relate(struct unit_set *set, struct audit_unit *unit, unsigned relations,
                 struct dependency dependency);
void unit_relations_add(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings);
/* Once every unit is loaded: orders targets after what they want, and marks what starts at boot. */
void unit_relations_finish(struct unit_set *set);

/* implicit_relations.c: what systemd adds for the unit's type and other settings. */
void unit_relations_imply(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings);
