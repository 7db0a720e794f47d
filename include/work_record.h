/* What bpf/work.bpf.c and user space share. A *meter* is the number under which one job's doings are counted.
 */
#pragma once

enum {
	MOST_METERED_PROCESSES = 4096,
	MOST_WORK_COUNTS = 2048
};

struct metered_process {
	int meter;
	int is_lasting; /* it is no short command, so what it receives counts */
};

enum work_event {
	WORK_DATA, /* a file was changed, or a lasting process took data from a socket */
	WORK_COMMAND_SUCCEEDED,
	WORK_COMMAND_FAILED
};

struct work_key {
	int meter;
	int event;
	char program[16]; /* of a command */
};
