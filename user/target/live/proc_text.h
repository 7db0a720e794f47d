/* Parsers for the text files of /proc. A process chooses the names in them, so all input is untrusted. */
#pragma once

#include <linux/types.h>

#include "arch/arch.h"
#include "model/mapping.h"
#include "model/process.h"
#include "task_record.h"

struct proc_stat {
	char comm[16];
	char state;
	int parent;
	unsigned terminal; /* the device number of its controlling terminal, or 0 */
	unsigned flags;
	uint64_t start_ticks;
	uint64_t stack_start;
	int exit_code; /* of a stopped process: the signal, until its parent has asked for it */
};

struct proc_cgroup {
	const char *path;
	const char *unit;      /* of the system manager */
	const char *user_unit; /* of a user's manager, inside that unit */
	const char *container_id;
	const char *pod_uid;
};

/* What follows "key" at the start of a line, without leading blanks; or NULL. */
const char *proc_field(const char *text, const char *key);
uint64_t proc_number(const char *text, const char *key, int base);

int proc_parse_stat(const char *text, struct proc_stat *ret);
/* When the thread started, on CLOCK_BOOTTIME. */
nsec_t proc_stat_start(const struct proc_stat *stat);
/* Each fills in its own part of the record. */
void proc_parse_status(const char *text, struct task_record *record);
void proc_parse_syscall(const char *text, const struct arch *arch, struct task_record *record);
/* What follows "lock:" in fdinfo. False for a lease, or a line that is cut short. */
bool proc_parse_lock(const char *text, struct file_lock *lock);
/* Parses the first entry in the text of /proc/PID/timers. Returns where to continue, or NULL if
 * there is no entry. */
const char *proc_parse_timer(const char *text, struct timer_signal *ret);
/* These two modify the text in place. The mappings point into it. */
mapping_vec proc_parse_maps(struct arena *arena, char *text);
struct proc_cgroup proc_parse_cgroup(struct arena *arena, char *text);
