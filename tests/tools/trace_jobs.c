/* trace_jobs [--probes-off]: follows PID 1 until SIGTERM and prints JSON lines: "ready", each event, and on
 * SIGUSR1 the job table. Both "ready" and "table" carry the source and the gaps. */
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "probe/systemd/systemd_trace.h"

static void print(json_t *record)
{
	json_dumpf(record, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(record);
}

static void print_events(struct event_queue *queue)
{
	struct event_batch batch = event_queue_take(queue);

	vec_foreach(queued, &batch.events) {
		const struct event *event = &queued->event;

		print(json_pack("{ss si ss? ss? ss? si ss? ss?}", "type", event_kind_names[event->kind],
		                "job", event->job, "unit", event->unit, "job_type", event->job_type,
		                "outcome", event->outcome, "pid", event->pid, "program", event->program,
		                "caller_unit", event->caller_unit));
	}
	if (batch.lost)
		print(json_pack("{ss sI}", "type", "lost", "count", (json_int_t)batch.lost));
	arena_free(&batch.arena);
}

static void print_state(struct systemd_trace *trace, const char *type, nsec_t began)
{
	static const char *const sources[] = {"nothing", "signals", "uprobes"};
	cleanup(arena_free) struct arena arena = {};
	traced_job_vec jobs = systemd_trace_jobs(trace, &arena);
	json_t *job_list = json_array(), *gap_list = json_array();
	const char *remedy;
	gap_vec gaps = {};

	systemd_trace_add_gaps(trace, &arena, &gaps);
	vec_foreach(job, &jobs)
		json_array_append_new(job_list, json_pack("{si ss sb sb si}", "id", job->id, "unit",
		                                          job->unit, "running", job->running, "traced",
		                                          job->installed != 0, "caller", job->caller));
	vec_foreach(gap, &gaps)
		json_array_append_new(gap_list,
		                      json_pack("{ss ss sb}", "reason", gap_reason_names[gap->reason],
		                                "detail", gap->detail, "blind", gap->blind));
	print(json_pack("{ss sI ss so so ss?}", "type", type, "ms",
	                (json_int_t)((clock_now() - began) / MSEC), "source",
	                sources[systemd_trace_source(trace)], "jobs", job_list, "gaps", gap_list,
	                "why_no_probes", systemd_trace_why_no_probes(&arena, &remedy)));
}

int main(int argc, char **argv unused)
{
	struct event_queue *queue = event_queue_new();
	struct signalfd_siginfo received = {};
	struct pollfd fds[2] = {{event_queue_fd(queue), POLLIN, 0}, {-1, POLLIN, 0}};
	struct systemd_trace *trace;
	nsec_t began = clock_now();
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fds[1].fd = signalfd(-1, &signals, SFD_NONBLOCK);

	trace = systemd_trace_start(queue, argc == 1);
	print_state(trace, "ready", began);
	while (received.ssi_signo != SIGTERM) {
		fflush(stdout);
		poll(fds, ARRAY_SIZE(fds), -1);
		print_events(queue);
		if (read(fds[1].fd, &received, sizeof(received)) > 0 && received.ssi_signo == SIGUSR1)
			print_state(trace, "table", clock_now());
	}
	began = clock_now();
	systemd_trace_stop(trace);
	print_events(queue);
	print(json_pack("{ss sI}", "type", "stopped", "ms", (json_int_t)((clock_now() - began) / MSEC)));
	event_queue_free(queue);
	return 0;
}
