/* Every unit of a tree, loaded as systemd would load it. */
#pragma once

#include "audit/units/unit_index.h"
#include "audit/units/unit_settings.h"

enum {
	MOST_UNITS = 100000
};

struct unit_set {
	struct arena *arena;
	struct unit_index index;
	struct manager_defaults manager;
	int systemd_version; /* 0 if the tree does not show it */
	audit_unit_vec units;
	struct table by_name;
	struct table files; /* path -> struct unit_file */
	size_t settings;    /* how many have been applied */
	size_t loaded;      /* the units from here on have only a name so far */
};

void unit_set_load(struct unit_set *set, struct tree *tree, gap_vec *gaps);
/* Finds a unit by any of its names, or queues it for loading. NULL for a bad name, or past the limit. */
struct audit_unit *unit_set_get(struct unit_set *set, const char *name);
/* The service that systemd-run would make from these "Key=value" properties. */
struct audit_unit *unit_set_add_transient(struct unit_set *set, const char *name,
                                          const string_vec *properties, struct place place);
void unit_set_load_queued(struct unit_set *set);
