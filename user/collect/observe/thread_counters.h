/* What the kernel has counted for one thread since it began. */
#pragma once

#include "collect/process/process_reader.h"

struct thread_counters {
	int64_t sleeps;
	nsec_t cpu_time;
	nsec_t cpu_wait; /* the time for which it could have run, but had no CPU */
	int64_t turns;   /* how often it was given a CPU */
	int64_t reads;
	int64_t writes;
	int64_t bytes;
	int64_t disk_bytes; /* fetched from storage, for folders and mapped files too */
	int64_t faults;
	char state; /* as in `ps` */
};

/* Reads a file of /proc/PID/task/TID. */
int thread_file_read(struct process_reader *reader, int tid, const char *name, char **ret);
/* Fills in all but `sleeps`. A kernel may be built without some of the files, so what cannot be read stays as
 * it is. */
void thread_counters_read(struct process_reader *reader, int tid, struct thread_counters *counters);
