/* Reads job and unit transitions from the probes' records, once the bus has confirmed that they are right. */
#pragma once

#include "probe/systemd/systemd_callers.h"
#include "probe/systemd/systemd_probes.h"

struct systemd_records {
	struct systemd_ledger *ledger;
	struct systemd_callers *callers;
	struct event_queue *queue;

	bool listed; /* the manager has answered since we attached, so it is not in a reload that we missed */
	bool in_step;   /* the ledger was listed, and no record has been lost since */
	bool stale;     /* the ledger has to be listed again */
	bool trusted;   /* the bus gave a job the same id and unit as the probes did */
	bool confirmed; /* and the probes saw a job end that the bus saw end */
	struct arena arena;
	systemd_record_vec held; /* until they are trusted */
};

void systemd_records_reset(struct systemd_records *records);
void systemd_records_take(struct systemd_records *records, const systemd_record_vec *batch, uint64_t lost);
/* Compares a JobNew or JobRemoved signal with the records, all of which must have been taken. Returns false
 * if they contradict it. */
bool systemd_records_check(struct systemd_records *records, const struct job_sighting *signalled,
                           bool removed);
