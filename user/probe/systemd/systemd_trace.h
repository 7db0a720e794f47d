/* Follows the system manager's jobs and units on a thread of its own: with uprobes where they can be trusted,
 * otherwise with the bus's signals. Pushes each transition to the event queue. */
#pragma once

#include "model/coverage.h"
#include "probe/event_queue.h"

struct traced_job {
	int id;
	const char *unit;
	bool running;
	nsec_t installed; /* when it was queued; 0 if that was before the trace began */
	int caller;       /* the pid that asked for it, or 0 */
};

typedef VEC(struct traced_job) traced_job_vec;

enum trace_source {
	TRACE_NOTHING,
	TRACE_SIGNALS,
	TRACE_UPROBES
};

/* Returns once the trace is running, or once its first attempt has failed; it then keeps trying in the
 * background. The caller must have blocked signals, since this starts a thread. */
struct systemd_trace *systemd_trace_start(struct event_queue *queue, bool use_uprobes);
void systemd_trace_stop(struct systemd_trace *trace);

/* These never wait for systemd. */
enum trace_source systemd_trace_source(struct systemd_trace *trace);
traced_job_vec systemd_trace_jobs(struct systemd_trace *trace, struct arena *arena);
void systemd_trace_add_gaps(struct systemd_trace *trace, struct arena *arena, gap_vec *gaps);

/* Returns why PID 1's jobs cannot be probed, and sets a remedy or NULL. Returns NULL if they can be, provided
 * that BPF works. Attaches nothing. */
const char *systemd_trace_why_no_probes(struct arena *arena, const char **ret_remedy);
