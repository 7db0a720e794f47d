/* The systemd *ledger* is our copy of systemd's table of queued jobs. Each change to it becomes an event.
 * Events go to the event queue in order, and the one that announces a job is held back briefly, to learn who
 * asked for the job. A *listing* is a ListJobs call that resynchronises the ledger. Only
 * systemd_ledger_jobs() may be called from other threads. */
#pragma once

#include "probe/systemd/systemd_trace.h"
#include "systemd_record.h"

/* One observation of a job. The type is a string constant, or NULL. */
struct job_sighting {
	nsec_t time;
	int id;
	const char *unit;
	const char *type;
	bool running;
	bool unit_is_new; /* the unit was loaded for this job, and so is not running */
};

struct systemd_ledger *systemd_ledger_new(struct event_queue *queue);
/* Pushes the events that are still held back to the event queue. */
void systemd_ledger_free(struct systemd_ledger *ledger);

void systemd_ledger_queued(struct systemd_ledger *ledger, const struct job_sighting *seen);
/* The unit may be NULL. */
void systemd_ledger_changed(struct systemd_ledger *ledger, const struct job_sighting *seen);
void systemd_ledger_finished(struct systemd_ledger *ledger, const struct job_sighting *seen,
                             const char *result);
/* A client called this method and was given this job. A call to systemd_ledger_name_caller() must follow. */
void systemd_ledger_asked(struct systemd_ledger *ledger, nsec_t time, int id, const char *method);
/* The caller's pid is 0 if it could not be found. */
void systemd_ledger_name_caller(struct systemd_ledger *ledger, int id, const struct systemd_caller *caller);
/* The state is a string constant. */
void systemd_ledger_unit_state(struct systemd_ledger *ledger, nsec_t time, const char *unit,
                               const char *state);
void systemd_ledger_reload(struct systemd_ledger *ledger, nsec_t time);

/* Call these around a ListJobs call. Its answer is used only for the jobs that were not otherwise
 * observed meanwhile. */
void systemd_ledger_begin_listing(struct systemd_ledger *ledger);
void systemd_ledger_listed(struct systemd_ledger *ledger, const struct job_sighting *seen);
void systemd_ledger_end_listing(struct systemd_ledger *ledger, bool complete);

/* Pushes the events that are due to the event queue. Returns when the next one will be due, or 0. */
nsec_t systemd_ledger_publish(struct systemd_ledger *ledger, nsec_t now);
/* NULL unless the job is queued. */
const char *systemd_ledger_unit_of(struct systemd_ledger *ledger, int id);
/* In order of id. */
traced_job_vec systemd_ledger_jobs(struct systemd_ledger *ledger, struct arena *arena);
