#include "probe/systemd/systemd_ledger.h"

#include <pthread.h>
#include <search.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/text.h"
#include "systemd/bus.h"

/* How long a job's announcement waits for the request: systemd queues a whole transaction before
 * it notes who asked. */
#define REQUEST_PATIENCE (500 * MSEC)

struct job {
	struct traced_job traced; /* first, as its id is the key */
	const char *type;
	bool finished; /* a finished job is kept until the listing ends, since the answer may still name it */
	unsigned listing; /* the number of the last listing during which it was seen */
	char unit[];
};

struct notice {
	TAILQ_ENTRY(notice) order;
	struct event event;
	nsec_t due;
	bool claimed; /* a client's request has been matched to it */
	bool unit_is_new;
	char unit[];
};

struct systemd_ledger {
	struct event_queue *queue;
	pthread_mutex_t lock; /* held to change `jobs`, and by other threads to read it */
	void *jobs;
	TAILQ_HEAD(notices, notice) notices;
	unsigned listing;
	bool is_listing;
	bool was_listed;
};

struct systemd_ledger *systemd_ledger_new(struct event_queue *queue)
{
	struct systemd_ledger *ledger = must(calloc(1, sizeof(*ledger)));

	ledger->queue = queue;
	pthread_mutex_init(&ledger->lock, NULL);
	TAILQ_INIT(&ledger->notices);
	return ledger;
}

void systemd_ledger_free(struct systemd_ledger *ledger)
{
	systemd_ledger_publish(ledger, INT64_MAX);
	tdestroy(ledger->jobs, free);
	free(ledger);
}

static struct job *find_job(struct systemd_ledger *ledger, int id)
{
	struct job **found = tfind(&id, &ledger->jobs, compare_ints);

	return found ? *found : NULL;
}

static void remove_job(struct systemd_ledger *ledger, struct job *job)
{
	pthread_mutex_lock(&ledger->lock);
	tdelete(job, &ledger->jobs, compare_ints);
	pthread_mutex_unlock(&ledger->lock);
	free(job);
}

static struct job *record_job(struct systemd_ledger *ledger, const struct job_sighting *seen, bool finished)
{
	struct job *job = find_job(ledger, seen->id);

	pthread_mutex_lock(&ledger->lock);
	if (!job) {
		size_t size = strlen(seen->unit) + 1;

		job = must(calloc(1, sizeof(*job) + size));
		job->traced = (struct traced_job){seen->id, memcpy(job->unit, seen->unit, size),
		                                  .installed = seen->time};
		must(tsearch(job, &ledger->jobs, compare_ints));
	}
	job->traced.running = seen->running;
	job->type = seen->type ?: job->type;
	job->finished = finished;
	job->listing = ledger->listing;
	pthread_mutex_unlock(&ledger->lock);
	return job;
}

static struct notice *add_notice(struct systemd_ledger *ledger, struct event event)
{
	size_t size = event.unit ? strlen(event.unit) + 1 : 0;
	struct notice *notice = must(calloc(1, sizeof(*notice) + size));

	notice->event = event;
	if (event.unit)
		notice->event.unit = memcpy(notice->unit, event.unit, size);
	TAILQ_INSERT_TAIL(&ledger->notices, notice, order);
	return notice;
}

static struct event job_event(enum event_kind kind, nsec_t time, const struct job *job)
{
	return (struct event){kind, time, .job = job->traced.id, .unit = job->unit, .job_type = job->type};
}

static bool does_nothing(const struct job *job)
{
	return text_is(job->type, "nop");
}

static struct notice *announce(struct systemd_ledger *ledger, nsec_t time, const struct job *job)
{
	struct notice *notice = add_notice(ledger, job_event(EVENT_JOB_INSTALLED, time, job));

	if (does_nothing(job)) {
		notice->event.kind = EVENT_JOB_NOOP;
		notice->event.job_type = NULL;
	}
	notice->due = clock_now() + REQUEST_PATIENCE;
	return notice;
}

void systemd_ledger_queued(struct systemd_ledger *ledger, const struct job_sighting *seen)
{
	bool merged = find_job(ledger, seen->id);
	const struct job *job = record_job(ledger, seen, false);

	if (!merged)
		announce(ledger, seen->time, job)->unit_is_new = seen->unit_is_new;
}

void systemd_ledger_changed(struct systemd_ledger *ledger, const struct job_sighting *seen)
{
	const struct job *job = find_job(ledger, seen->id);
	bool was_running = job && job->traced.running;

	if (!job && !seen->unit)
		return;
	job = record_job(ledger, seen, false);
	if (seen->running && !was_running && !does_nothing(job))
		add_notice(ledger, job_event(EVENT_JOB_RUNNING, seen->time, job));
}

void systemd_ledger_finished(struct systemd_ledger *ledger, const struct job_sighting *seen,
                             const char *result)
{
	struct job *job = record_job(ledger, seen, true);

	if (!does_nothing(job))
		add_notice(ledger, job_event(EVENT_JOB_FINISHED, seen->time, job))->event.outcome = result;
	if (!ledger->is_listing)
		remove_job(ledger, job);
}

static struct notice *find_announcement(struct systemd_ledger *ledger, int id, bool claimed)
{
	struct notice *notice, *oldest = NULL;

	TAILQ_FOREACH_REVERSE(notice, &ledger->notices, notices, order)
	{
		if (notice->event.job != id || !notice->due || notice->claimed != claimed)
			continue;
		oldest = notice;
		if (!claimed)
			break;
	}
	return oldest;
}

/* systemctl's verb for a method that does nothing to a unit that is not running; NULL for other methods. */
static const char *conditional_verb(const char *method)
{
	if (text_after(method, "TryRestart"))
		return "try-restart";
	return text_after(method, "ReloadOrTryRestart") ? "try-reload-or-restart" : NULL;
}

/* If a job's unit had to be loaded, the signals do not show that the job is a no-op, but the client's method
 * does. Corrects the announcement, and drops the job's later events. */
static void recast_as_noop(struct systemd_ledger *ledger, struct notice *notice)
{
	struct job *job = find_job(ledger, notice->event.job);

	if (job)
		job->type = "nop";
	notice->event.kind = EVENT_JOB_NOOP;
	for (struct notice *later = TAILQ_NEXT(notice, order), *next; later; later = next) {
		next = TAILQ_NEXT(later, order);
		if (later->event.job == notice->event.job) {
			TAILQ_REMOVE(&ledger->notices, later, order);
			free(later);
		}
	}
}

void systemd_ledger_asked(struct systemd_ledger *ledger, nsec_t time, int id, const char *method)
{
	struct notice *notice = find_announcement(ledger, id, false);
	const struct job *job = find_job(ledger, id);
	const char *verb = conditional_verb(method);

	if (!notice && !job)
		return;
	notice = notice ?: announce(ledger, time, job);
	notice->claimed = true;
	notice->due = clock_now() + BUS_PATIENCE;
	if (verb && notice->unit_is_new)
		recast_as_noop(ledger, notice);
	if (notice->event.kind == EVENT_JOB_NOOP)
		notice->event.job_type = verb;
}

static char *copy_unless_empty(const char *text)
{
	return *text ? must(strdup(text)) : NULL;
}

void systemd_ledger_name_caller(struct systemd_ledger *ledger, int id, const struct systemd_caller *caller)
{
	struct notice *notice = find_announcement(ledger, id, true);
	struct job *job = find_job(ledger, id);

	if (notice)
		notice->due = 0;
	if (notice && caller->pid) {
		notice->event.pid = caller->pid;
		notice->event.program = copy_unless_empty(caller->program);
		notice->event.caller_unit = copy_unless_empty(caller->unit);
	}
	if (job && caller->pid) {
		pthread_mutex_lock(&ledger->lock);
		job->traced.caller = caller->pid;
		pthread_mutex_unlock(&ledger->lock);
	}
}

void systemd_ledger_unit_state(struct systemd_ledger *ledger, nsec_t time, const char *unit,
                               const char *state)
{
	add_notice(ledger, (struct event){EVENT_UNIT_STATE, time, .unit = unit, .outcome = state});
}

void systemd_ledger_reload(struct systemd_ledger *ledger, nsec_t time)
{
	add_notice(ledger, (struct event){.kind = EVENT_MANAGER_RELOAD, .time = time});
}

nsec_t systemd_ledger_publish(struct systemd_ledger *ledger, nsec_t now)
{
	struct notice *notice = TAILQ_FIRST(&ledger->notices), *next;

	for (; notice && notice->due <= now; notice = next) {
		next = TAILQ_NEXT(notice, order);
		event_queue_push(ledger->queue, &notice->event, NULL);
		TAILQ_REMOVE(&ledger->notices, notice, order);
		free((char *)notice->event.program);
		free((char *)notice->event.caller_unit);
		free(notice);
	}
	return notice ? notice->due : 0;
}

struct job_walk {
	struct arena *arena;
	VEC(struct job *) jobs;
};

static void visit_job(const void *node, VISIT visit, void *context)
{
	struct job_walk *walk = context;

	if (visit == postorder || visit == leaf)
		vec_push(walk->arena, &walk->jobs, *(struct job *const *)node);
}

void systemd_ledger_begin_listing(struct systemd_ledger *ledger)
{
	ledger->listing++;
	ledger->is_listing = true;
}

void systemd_ledger_listed(struct systemd_ledger *ledger, const struct job_sighting *seen)
{
	const struct job *job = find_job(ledger, seen->id);
	struct job_sighting listed = *seen;

	if (!ledger->was_listed)
		listed.time = 0;
	if (!job || job->listing != ledger->listing)
		record_job(ledger, &listed, false);
}

void systemd_ledger_end_listing(struct systemd_ledger *ledger, bool complete)
{
	cleanup(arena_free) struct arena arena = {};
	struct job_walk walk = {.arena = &arena};

	twalk_r(ledger->jobs, visit_job, &walk);
	vec_foreach(job, &walk.jobs)
		if ((*job)->finished || (complete && (*job)->listing != ledger->listing))
			remove_job(ledger, *job);
	ledger->is_listing = false;
	ledger->was_listed |= complete;
}

const char *systemd_ledger_unit_of(struct systemd_ledger *ledger, int id)
{
	const struct job *job = find_job(ledger, id);

	return job && !job->finished ? job->unit : NULL;
}

traced_job_vec systemd_ledger_jobs(struct systemd_ledger *ledger, struct arena *arena)
{
	struct job_walk walk = {.arena = arena};
	traced_job_vec jobs = {};

	pthread_mutex_lock(&ledger->lock);
	twalk_r(ledger->jobs, visit_job, &walk);
	vec_foreach(job, &walk.jobs)
		if (!(*job)->finished)
			vec_push(arena, &jobs, (*job)->traced)->unit = arena_strdup(arena, (*job)->unit);
	pthread_mutex_unlock(&ledger->lock);
	return jobs;
}
