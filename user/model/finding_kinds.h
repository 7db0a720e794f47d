/* The kinds of finding, a row each. docs/runbook.md must have a row for each too.
 *
 *   id      KIND_id in `enum finding_kind`
 *   name    its name in records and metrics; also hashed into ids and fingerprints
 *   label   the headline in text
 *   about   see `enum finding_topic`
 *   timing  see `enum finding_timing`
 *   class   the `struct finding_class` in analyze/, which writes its text and decides when it is over */
#pragma once

/* clang-format off */
#define FINDING_KIND_TABLE(X) \
	X(FORK_LOCK_LEAK,       "fork-lock-leak",       "LEAKED LOCK",     ABOUT_PROCESSES, AGE_AND_END, \
	  fork_lock_leak_class) \
	X(FORK_UNLOCK_UNPAIRED, "fork-unlock-unpaired", "UNPAIRED UNLOCK", ABOUT_PROCESSES, NO_TIMES,    \
	  fork_unlock_unpaired_class) \
	X(MALLOC_INIT_RACE,     "malloc-init-race",     "MALLOC RACE",     ABOUT_PROCESSES, NO_TIMES,    \
	  malloc_init_race_class) \
	X(INHERITED_LOCK,       "inherited-lock",       "DEADLOCK",        ABOUT_PROCESSES, AGE_AND_END, \
	  inherited_lock_class) \
	X(SELF_DEADLOCK,        "self-deadlock",        "DEADLOCK",        ABOUT_PROCESSES, AGE_AND_END, \
	  self_deadlock_class) \
	X(DEAD_OWNER,           "dead-owner",           "DEADLOCK",        ABOUT_PROCESSES, AGE_AND_END, \
	  dead_owner_class) \
	X(LOCK_CYCLE,           "lock-cycle",           "DEADLOCK",        ABOUT_PROCESSES, AGE_AND_END, \
	  lock_cycle_class) \
	X(STOPPED_HOLDER,       "stopped-holder",       "STOPPED HOLDER",  ABOUT_PROCESSES, AGE_AND_END, \
	  stopped_holder_class) \
	X(LEAKED_DESCRIPTOR,    "leaked-descriptor",    "LEFT OPEN",       ABOUT_PROCESSES, AGE_AND_END, \
	  leaked_descriptor_class) \
	X(PEER_STALLED,         "peer-stalled",         "STALLED PEER",    ABOUT_PROCESSES, AGE_AND_END, \
	  peer_stalled_class) \
	X(UNANSWERED_PROMPT,    "unanswered-prompt",    "PROMPT",          ABOUT_PROCESSES, AGE_AND_END, \
	  unanswered_prompt_class) \
	X(KERNEL_STALL,         "kernel-stall",         "KERNEL STALL",    ABOUT_KERNEL,    AGE_AND_END, \
	  kernel_stall_class) \
	X(JOB_CYCLE,            "job-cycle",            "DEADLOCK",        ABOUT_SYSTEMD,   AGE_AND_END, \
	  job_cycle_class) \
	X(JOB_STALLED,          "job-stalled",          "STALLED",         ABOUT_SYSTEMD,   AGE_AND_END, \
	  job_stalled_class) \
	X(JOB_DROPPED,          "job-dropped",          "DROPPED JOB",     ABOUT_SYSTEMD,   AGE_ONLY,    \
	  job_dropped_class) \
	X(UNIT_ABANDONED,       "unit-abandoned",       "ABANDONED",       ABOUT_SYSTEMD,   AGE_ONLY,    \
	  unit_abandoned_class) \
	X(RESTART_LOOP,         "restart-loop",         "RESTART LOOP",    ABOUT_SYSTEMD,   AGE_ONLY,    \
	  restart_loop_class) \
	X(TIMER_STARVED,        "timer-starved",        "STARVED TIMER",   ABOUT_SYSTEMD,   AGE_ONLY,    \
	  timer_starved_class)
/* clang-format on */
