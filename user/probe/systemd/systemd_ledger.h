/* The table of queued jobs, and the events that its changes make. Events leave in order, and one that
 * announces a job waits a moment to learn who asked. Only systemd_ledger_jobs() is for other threads. */
#pragma once

#include "probe/systemd/systemd_trace.h"
#include "systemd_record.h"

/* What is seen of a job. The type is a string constant, or NULL. */
struct job_sighting {
	nsec_t time;
	int id;
	const char *unit;
	const char *type;
	bool running;
	bool unit_is_new; /* loaded for this job, and so not running */
};

struct systemd_ledger *systemd_ledger_new(struct event_queue *queue);
/* Posts what is still waiting. */
void systemd_ledger_free(struct systemd_ledger *ledger);

void systemd_ledger_queued(struct systemd_ledger *ledger, const struct job_sighting *seen);
/* The unit may be NULL. */
void systemd_ledger_changed(struct systemd_ledger *ledger, const struct job_sighting *seen);
void systemd_ledger_finished(struct systemd_ledger *ledger, const struct job_sighting *seen,
                             const char *result);
/* A client called this method and was given this job. systemd_ledger_name_caller() has to follow. */
void systemd_ledger_asked(struct systemd_ledger *ledger, nsec_t time, int id, const char *method);
/* The pid is 0 if it could not be found. */
void systemd_ledger_name_caller(struct systemd_ledger *ledger, int id, const struct systemd_caller *caller);
/* The state is a string constant. */
void systemd_ledger_unit_state(struct systemd_ledger *ledger, nsec_t time, const char *unit,
                               const char *state);
void systemd_ledger_reload(struct systemd_ledger *ledger, nsec_t time);

/* Around a ListJobs call. Its answer is taken for each job of which nothing was seen meanwhile. */
void systemd_ledger_begin_listing(struct systemd_ledger *ledger);
void systemd_ledger_listed(struct systemd_ledger *ledger, const struct job_sighting *seen);
void systemd_ledger_end_listing(struct systemd_ledger *ledger, bool complete);

/* Posts the events that are due. Returns when the next one will be, or 0. */
nsec_t systemd_ledger_publish(struct systemd_ledger *ledger, nsec_t now);
/* NULL unless the job is queued. */
const char *systemd_ledger_unit_of(struct systemd_ledger *ledger, int id);
/* In order of id. */
traced_job_vec systemd_ledger_jobs(struct systemd_ledger *ledger, struct arena *arena);
