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
/* The assignments to a list setting since the last empty one, which resets it. */
setting_vec settings_list(struct arena *arena, const setting_vec *settings, const char *section,
                          const char *key);
/* Type=, or its default. */
const char *settings_service_type(struct arena *arena, const setting_vec *settings);
/* "Service" for a service. */
const char *unit_own_section(struct arena *arena, const char *name);

/* What system.conf gives every unit. */
struct manager_defaults {
	nsec_t start_timeout;
	nsec_t stop_timeout;
	nsec_t restart_delay;
	nsec_t limit_interval;
	int limit_burst;
	string_vec environment;
};

struct manager_defaults manager_defaults_read(struct arena *arena, const setting_vec *settings);
void unit_settings_apply(struct arena *arena, struct audit_unit *unit, const setting_vec *settings,
                         const struct manager_defaults *manager);
