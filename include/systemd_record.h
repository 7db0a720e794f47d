/* The records that bpf/systemd.bpf.c sends to user space. Each is cut off after its last string. */
#pragma once

enum {
	SYSTEMD_NAME_SIZE = 256
};

enum systemd_record_kind {
	SYSTEMD_JOB_QUEUED, /* a new job, or one that another was merged into; `value` is its JobState */
	SYSTEMD_JOB_RUNNING,
	SYSTEMD_JOB_FINISHED, /* `value` is its JobResult */
	SYSTEMD_JOB_ASKED,    /* a client requested a job; has `request` in place of `unit` */
	SYSTEMD_UNIT_STATE,   /* `value` is the new UnitActiveState */
	SYSTEMD_RELOAD_BEGAN,
	SYSTEMD_RELOAD_ENDED
};

struct systemd_caller {
	int pid;
	char program[16];
	char unit[SYSTEMD_NAME_SIZE];
};

struct systemd_request {
	char job_path[48]; /* set only if the job's id cannot be read */
	char method[32];
	/* The client's unique bus name, if it came through the bus daemon; `caller` is then empty. */
	char sender[32];
	struct systemd_caller caller;
};

struct systemd_record {
	long long time;
	enum systemd_record_kind kind;
	unsigned job;
	unsigned job_type;
	unsigned value;
	union {
		char unit[SYSTEMD_NAME_SIZE];
		struct systemd_request request;
	};
};

/* Where the fields are in systemd's Job and Unit. */
struct systemd_layout {
	unsigned job_id;
	unsigned job_type;
	unsigned job_state;
	unsigned job_unit;
	unsigned unit_id;
};
