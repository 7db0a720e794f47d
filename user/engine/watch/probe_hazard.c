#include "engine/watch/probe_hazard.h"

/* Ordinary disk waits are shorter. */
#define LONG_BLOCKED (50 * MSEC)

/* We cannot see who holds a memory-map lock, but a holder that is stuck sleeps in D state. */
static bool is_long_blocked(const struct snapshot *snapshot, const struct process *process)
{
	vec_foreach(thread, &process->threads)
		if (thread->wait.sleep == SLEEP_UNINTERRUPTIBLE &&
		    thread->since + LONG_BLOCKED <= snapshot->origin.now)
			return true;
	return false;
}

int probe_hazard_find(struct scanner *scanner, int libc_serial)
{
	vec_foreach(process, &scanner->snapshot.processes) {
		struct need need = {NEED_LIBC, .pid = process->pid};

		if (process->pid == getpid() || !is_long_blocked(&scanner->snapshot, process))
			continue;
		collect(&scanner->collector, &scanner->snapshot, &(need_vec){&need, 1, 1}, scanner->deadline);
		/* FACT_GONE means that the process maps no libc: it is exiting, or still being loaded. */
		if (process->libc.fact.state == FACT_KNOWN ? process->libc.serial == libc_serial
		                                           : process->libc.fact.state != FACT_GONE)
			return process->pid;
	}
	return 0;
}
