/* Reads job and unit transitions from the signals that the manager sends to each private connection. */
#pragma once

#include "probe/systemd/systemd_ledger.h"
#include "systemd/bus.h"

struct systemd_signals {
	struct systemd_ledger *ledger;
	void *units;
	/* ListUnits has answered; signals repeat unchanged states, so a change shows only
	 * against a known state. */
	bool has_units;
	bool reloading;
};

/* Forgets the units' states, for when signals may have been missed. */
void systemd_signals_reset(struct systemd_signals *signals);
/* Takes the reply to ListUnits. */
int systemd_signals_list_units(struct systemd_signals *signals, sd_bus_message *reply);
/* Returns whether a reload has ended, after which jobs and units have to be listed again. */
bool systemd_signals_take(struct systemd_signals *signals, sd_bus_message *message);

/* Reads JobNew, for which the result is NULL, or JobRemoved. False for any other message. */
bool systemd_signals_read_job(sd_bus_message *message, struct job_sighting *ret, const char **ret_result);
