/* Works out which process asked for a job. If the request came through the bus daemon, only the daemon knows
 * the client's pid, so it is asked. */
#pragma once

#include <systemd/sd-event.h>

#include "probe/systemd/systemd_ledger.h"

struct systemd_callers *systemd_callers_new(sd_event *loop, struct systemd_ledger *ledger);
void systemd_callers_free(struct systemd_callers *callers);
/* Connects to the bus daemon before the first request, whose client might exit during the handshake. */
void systemd_callers_prepare(struct systemd_callers *callers);
/* Takes a SYSTEMD_JOB_ASKED record, and passes the caller to the ledger, at once or when the
 * bus daemon answers. */
void systemd_callers_identify(struct systemd_callers *callers, const struct systemd_record *record);
