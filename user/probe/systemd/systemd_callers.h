/* Works out who asked for a job. Only the bus daemon knows which process a client of its own is. */
#pragma once

#include <systemd/sd-event.h>

#include "probe/systemd/systemd_ledger.h"

struct systemd_callers *systemd_callers_new(sd_event *loop, struct systemd_ledger *ledger);
void systemd_callers_free(struct systemd_callers *callers);
/* Connects ahead of the first request, whose client may not outlive a handshake. */
void systemd_callers_prepare(struct systemd_callers *callers);
/* Takes a SYSTEMD_JOB_ASKED record, and tells the ledger now or later. */
void systemd_callers_identify(struct systemd_callers *callers, const struct systemd_record *record);
