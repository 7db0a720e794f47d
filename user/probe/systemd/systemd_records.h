/* Turns the records of the systemd uprobes into job and unit transitions in the ledger. The probes rely on
 * inferred struct offsets, so their records are held back until the bus confirms that they are right. */
#pragma once

#include "probe/systemd/systemd_callers.h"
#include "probe/systemd/systemd_probes.h"

struct systemd_records {
	struct systemd_ledger *ledger;
	struct systemd_callers *callers;
	struct event_queue *queue;

	/* The manager has answered since we attached, so it is not in a reload whose start we missed. */
	bool listed;
	bool in_step;   /* the ledger has had a listing, and no record has been lost since */
	bool stale;     /* the ledger needs a new listing */
	bool trusted;   /* the bus gave a job the same id and unit as the probes did */
	bool confirmed; /* trusted, and the probes also saw a job end that the bus saw end */
	struct arena arena;
	systemd_record_vec held; /* records that wait for `trusted` */
};

void systemd_records_reset(struct systemd_records *records);
void systemd_records_take(struct systemd_records *records, const systemd_record_vec *batch, uint64_t lost);
/* Compares a JobNew or JobRemoved signal with the records. All pending records must have been passed to
 * systemd_records_take() first. Returns false if they contradict the signal. */
bool systemd_records_check(struct systemd_records *records, const struct job_sighting *signalled,
                           bool removed);
