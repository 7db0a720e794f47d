/* The kinds of fact (model/fact.h), a row each.
 *
 *   id        NEED_id in `enum need_kind`
 *   name      name_fact_reader, in collect/, is the `struct fact_reader` that reads it
 *   place     the struct that holds the fact, its `struct fact` member, and the members with its value.
 *             STATE() names no value, VALUE() one member, and VALUES() the first and the last of
 *             several. The value is zeroed when the fact is forgotten.
 *   lifetime  see `enum fact_lifetime`
 *   traits    see `enum fact_trait` */
#pragma once

/* clang-format off */
#define FACT_KIND_TABLE(X) \
	X(IDENTITY, identity, VALUE(process, identity.fact, identity), \
	  UNTIL_EXEC, DETAIL_ONLY | SAFE_WHEN_LATE | KEEPS_PARTS | IN_MEMORY) \
	X(UDEV_TASK, udev_task, VALUE(process, udev.fact, udev), UNTIL_EXEC, SAFE_WHEN_LATE) \
	X(LIBC, libc, VALUE(process, libc.fact, libc), UNTIL_EXEC, IN_MEMORY) \
	X(LANGUAGE, language, VALUE(process, language.fact, language), UNTIL_EXEC, IN_MEMORY) \
	X(ACTIVITIES, activities, VALUE(process, activities.fact, activities), UNTIL_EXEC, DETAIL_ONLY) \
	X(LOCK_SPIN, lock_spin, VALUE(process, spin.fact, spin), UNTIL_EXEC, 0) \
	X(FORK_LOCKS, fork_locks, VALUE(process, fork_locks.fact, fork_locks), UNTIL_PROCESS_RUNS, IN_MEMORY) \
	X(SIGNALS, signals, VALUE(process, signals.fact, signals), UNTIL_PROCESS_RUNS, 0) \
	X(DESCRIPTORS, descriptors, VALUE(process, descriptors.fact, descriptors), \
	  UNTIL_PROCESS_RUNS, SAFE_WHEN_LATE) \
	X(KNOWN_DESCRIPTORS, known_descriptors, STATE(process, descriptors.recheck_fact), \
	  UNTIL_PROCESS_RUNS, READ_LAST) \
	X(REFERENCE_COUNTS, reference_counts, STATE(process, descriptors.counts_fact), \
	  FOR_ONE_SCAN, READ_LAST) \
	X(RECOUNT, recount, STATE(process, descriptors.recount_fact), FOR_ONE_SCAN, 0) \
	X(BUS_CLIENT, bus_client, VALUE(process, client.fact, client), UNTIL_PROCESS_RUNS, 0) \
	X(LANGUAGE_THREADS, language_threads, \
	  VALUES(process, language_threads.fact, language_threads, goroutines), UNTIL_PROCESS_RUNS, IN_MEMORY) \
	X(STACK, stack, VALUE(thread, stack_fact, stack), UNTIL_THREAD_RUNS, KEEPS_PARTS | IN_MEMORY) \
	X(SOURCES, sources, STATE(thread, sources_fact), \
	  UNTIL_THREAD_RUNS, DETAIL_ONLY | SAFE_WHEN_LATE | READ_LAST | IN_MEMORY) \
	X(AWAITED, awaited, VALUE(thread, awaited_fact, awaited), UNTIL_THREAD_RUNS, IN_MEMORY) \
	X(STEADY_WAIT, steady_wait, STATE(thread, steady_fact), UNTIL_THREAD_RUNS, 0) \
	X(THREAD_IO, thread_io, VALUE(thread, io.fact, io), UNTIL_THREAD_RUNS, SAFE_WHEN_LATE) \
	X(MENTIONS, mentions, VALUE(thread, mentions_fact, mentions), UNTIL_THREAD_RUNS, IN_MEMORY) \
	X(KERNEL_STACK, kernel_stack, VALUES(thread, kernel_stack_fact, kernel_stack, kernel_area), \
	  UNTIL_THREAD_RUNS, OF_KERNEL | READ_FIRST) \
	X(KERNEL_WAIT, kernel_wait, VALUE(thread, kernel_wait_fact, kernel_wait), \
	  WITH_KERNEL_VIEW, OF_KERNEL | READ_FIRST) \
	X(PROGRESS, progress, STATE(thread, progress_fact), WITH_KERNEL_VIEW, OF_KERNEL) \
	X(PEER, peer, VALUE(awaited, peer.fact, peer), UNTIL_THREAD_RUNS, 0) \
	X(TRAFFIC, traffic, STATE(awaited, peer.traffic.fact), FOR_ONE_SCAN, SAFE_WHEN_LATE | READ_LAST) \
	X(LOCK, lock_words, VALUES(lock_words, fact, word, joined), UNTIL_PROCESS_RUNS, READ_LAST | IN_MEMORY) \
	X(LOCK_NAME, lock_name, VALUE(lock_words, variable_fact, variable), \
	  UNTIL_PROCESS_RUNS, DETAIL_ONLY | SAFE_WHEN_LATE | READ_LAST | IN_MEMORY) \
	X(USER_MANAGER, user_manager, STATE(manager, jobs_fact), UNTIL_STALE, 0) \
	X(JOBS, jobs, VALUE(manager, jobs_fact, jobs), UNTIL_STALE, 0) \
	X(SURVEY, survey, VALUES(manager, survey_fact, suspects, waiting_timers), \
	  UNTIL_STALE, READ_LAST) \
	X(DROPPED_JOBS, dropped_jobs, STATE(manager, drops.fact), UNTIL_STALE, READ_LAST) \
	X(JOB_PROGRESS, job_progress, VALUE(job, progress.fact, progress), UNTIL_STALE, READ_LAST) \
	X(BLOCKERS, blockers, VALUE(job, blockers_fact, blockers), UNTIL_STALE, READ_LAST) \
	X(UNIT, unit, STATE(unit, fact), UNTIL_STALE, READ_LAST) \
	X(UNIT_LOG, unit_log, VALUES(unit, log_fact, log, logged_status), \
	  UNTIL_STALE, DETAIL_ONLY | SAFE_WHEN_LATE | READ_LAST) \
	X(ORDERING, ordering, STATE(unit, fact), UNTIL_STALE, SAFE_WHEN_LATE | READ_LAST)
/* clang-format on */
