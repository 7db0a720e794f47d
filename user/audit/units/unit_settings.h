/* What a unit's assignments add up to: its commands and their timeouts, its environment and
 * its start limit. */
#pragma once

#include "audit/model.h"

struct setting {
	const char *section;
	const char *key;
	const char *value;
	struct place place;
};

/* In the order in which systemd reads them. */
typedef VEC(struct setting) setting_vec;

/* The last value, or NULL. */
const char *settings_value(const setting_vec *settings, const char *section, const char *key);
bool settings_flag(const setting_vec *settings, const char *section, const char *key, bool fallback);
/* "Service" for a service. */
const char *unit_own_section(struct arena *arena, const char *name);

/* `manager` holds system.conf, with the defaults. */
void unit_settings_apply(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                         const setting_vec *manager);
