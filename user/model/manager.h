/* A *manager* is one instance of systemd, the system's or a user's. The snapshot keeps its jobs, and the
 * units that analysis has asked about. A job's *blockers* are the jobs that must finish before it can run. */
#pragma once

#include "base/table.h"
#include "model/coverage.h"
#include "model/fact.h"

/* Whether a running job's processes get any *work* done, as opposed to only waking.
 * collect/systemd/job_meter.h says what counts. */
struct job_progress {
	struct fact fact;
	nsec_t idle_since;   /* no work has been seen since then; 0 if the last measurement found some */
	nsec_t idle_for;     /* until the last measurement, which in a single scan comes after the look */
	int waking_tid;      /* the thread that woke most */
	int64_t rounds;      /* how often its loop has come round since */
	int restless_pid;    /* a process that keeps a CPU busy, and so may compute or spin; or 0 */
	const char *program; /* the command that tells most about its loop, or NULL */
	bool program_fails;  /* each time */
};

struct job {
	int id;
	const char *unit;
	const char *type;
	bool running;
	bool moved;       /* it changed between the two looks of this scan */
	nsec_t installed; /* when it was queued; 0 unless a probe saw that */
	struct fact blockers_fact;
	int_vec blockers;
	struct job_progress progress;
};

/* A start job that systemd has deleted to break a cycle of orderings. */
struct dropped_job {
	const char *unit;
	nsec_t time;
	string_vec cycle; /* each unit comes after the next, and the last after the first */
};

typedef VEC(struct dropped_job) dropped_job_vec;

/* What a manager's messages in the journal say of them. */
struct drops {
	struct arena arena;
	struct fact fact;
	dropped_job_vec jobs; /* the latest of each unit */
	bool has_no_journal;  /* nothing of this boot was found there */
	nsec_t read_at;       /* never saved */
	nsec_t cost;          /* of that reading, in CPU time; never saved */
};

/* Why a unit is ordered against another. */
struct ordering {
	const char *other;
	const char *setting; /* "After=a.service"; NULL if the order is implicit */
	const char *file;
	int line;
	bool is_lifted; /* the units are no longer ordered; known only in the cycle of a dropped job */
};

/* The members are named after systemd's properties. A timeout of 0 means no timeout. */
struct unit {
	const char *name;
	struct arena arena;
	struct fact fact;
	const char *id; /* its own name, where `name` is an alias; never saved */
	const char *load_state;
	const char *active_state;
	const char *sub_state;
	const char *fragment;
	string_vec drop_ins;
	string_vec names;
	string_vec requires; /* Requires= and BindsTo= */
	string_vec binds_to;
	string_vec part_of;
	string_vec on_failure;
	string_vec triggered_by;
	string_vec triggers;
	string_vec upheld_by;
	bool transient;
	bool refuses_manual_start;
	bool refuses_manual_stop;
	nsec_t state_changed;
	nsec_t inactive_exited;
	nsec_t inactive_entered; /* never saved */
	nsec_t active_entered;
	nsec_t active_exited;
	nsec_t condition_checked; /* when a start job last tested its conditions */
	nsec_t job_timeout;
	nsec_t job_running_timeout;
	nsec_t start_limit_interval;
	int start_limit_burst;
	bool old_start_limit; /* before systemd 230, it is set by StartLimitInterval= under [Service] */
	VEC(struct ordering) orderings;

	const char *type;
	const char *restart;
	const char *result;
	const char *notify_access;
	int main_pid;
	int control_pid;
	int restarts;
	/* systemd before 235 has no NRestarts, so `restarts` counts only those we saw. */
	bool restarts_uncounted;
	int main_code;
	int main_status;
	const char *failed_command; /* "ExecStartPre=/bin/x", if one has failed */
	int failed_code;
	int failed_status;
	nsec_t failed_at;
	bool remain_after_exit;
	nsec_t main_started;
	nsec_t main_exited;
	nsec_t last_run; /* how long its main process lasted the last time, where that is known */
	nsec_t start_timeout;
	nsec_t stop_timeout;
	nsec_t restart_delay;
	nsec_t runtime_limit;
	nsec_t watchdog;
	nsec_t watchdog_fed;
	int kill_signal;
	int restart_kill_signal;
	int final_kill_signal;
	bool sends_sigkill;
	const char *kill_mode;
	const char *stop_failure_mode;

	struct fact log_fact;
	string_vec log; /* what its last run wrote to the journal, the oldest line first */
	/* How that run ended, by the journal. systemd forgets it as soon as the next begins. */
	int logged_code;
	int logged_status;

	string_vec listens;

	bool recurs;
	nsec_t period;
	nsec_t last_triggered;

	/* From the last time that it was read. These outlive unit_forget(). */
	nsec_t earlier_start; /* never saved */
	int earlier_restarts; /* never saved */
};

struct manager {
	int pid;
	int uid; /* of a user's manager */
	bool is_user;
	struct arena arena;
	int last_error;          /* the errno of the last call that failed, which ends the connection */
	nsec_t asked_at;         /* when it last answered a call, or failed to; never saved */
	bool is_to_be_rechecked; /* see engine/watch/user_cache.c; never saved */

	struct arena jobs_arena;
	struct fact jobs_fact;
	VEC(struct job) jobs; /* by id */

	/* The *survey* lists the units that may be abandoned, in a restart loop or starved. */
	struct arena survey_arena;
	struct fact survey_fact;
	string_vec suspects;
	string_vec waiting_timers; /* they become suspects when they fire; never saved */

	struct drops drops;

	VEC(struct unit) units;
	struct table unit_numbers; /* from a name to its index in `units`, plus 1 */
};

struct job *manager_find_job(const struct manager *manager, int id);
struct job *manager_find_unit_job(const struct manager *manager, const char *unit);
bool job_goes_down(const struct job *job);
struct unit *manager_find_unit(const struct manager *manager, const char *name);
/* Finds or adds the unit. Adding one invalidates pointers to the other units. */
struct unit *manager_add_unit(struct manager *manager, const char *name);
void manager_index_units(struct manager *manager);

/* The gap that says why the manager could not be read. */
struct gap manager_gap(struct arena *arena, const struct manager *manager);

const struct ordering *unit_find_ordering(const struct unit *unit, const char *other);

void unit_forget(struct unit *unit);
void manager_forget_jobs(struct manager *manager);
/* Frees what was read from the manager itself, but keeps what its journal said and each unit's entry. */
void manager_forget_answers(struct manager *manager);
/* Frees everything read from the manager, so that it can be queried again. */
void manager_forget(struct manager *manager);

/* The number in "user@1000.service", or -1 for any other unit. */
int user_of_unit(const char *unit);
/* What follows the prefix of a name that systemd-run has made up, as in "run-u7.service"; or NULL. */
const char *transient_unit_number(const char *unit);
