/* The signals that a process takes, and those that its POSIX timers send. */
#include "base/text.h"
#include "collect/fact_reader.h"
#include "target/live/proc_text.h"

enum {
	MOST_LISTED_TIMERS = 256
};

/* Without CONFIG_CHECKPOINT_RESTORE there is no such file. A timer that is not listed may send any signal. */
static int read_timers(struct process_reader *reader, struct signals *signals)
{
	struct timer_signal timer;
	char *text;
	int r = target_read_file(&reader->target, "timers", &reader->arena, &text, NULL);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	for (const char *entry = text;
	     signals->of_timers.count < MOST_LISTED_TIMERS && (entry = proc_parse_timer(entry, &timer));)
		vec_push(&reader->process->arena, &signals->of_timers, timer);
	return 0;
}

static int read_stop_signal(struct process_reader *reader, struct signals *signals)
{
	struct proc_stat stat;
	char *text;
	int r = target_read_file(&reader->target, "stat", &reader->arena, &text, NULL)
	                ?: proc_parse_stat(text, &stat);

	if (r == 0 && stat.state == 'T')
		signals->stopped_by = stat.exit_code;
	return r;
}

static int read_signals(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct process *process = reader->process;
	char *text;
	int r = target_read_file(&reader->target, "status", &reader->arena, &text, NULL);

	if (r < 0)
		return r;
	process->signals = (struct signals){.caught = proc_number(text, "SigCgt:", 16),
	                                    .ignored = proc_number(text, "SigIgn:", 16),
	                                    .blocked = proc_number(text, "SigBlk:", 16),
	                                    .pending = proc_number(text, "SigPnd:", 16) |
	                                               proc_number(text, "ShdPnd:", 16)};
	if (text_after(proc_field(text, "State:"), "T") &&
	    (r = read_stop_signal(reader, &process->signals)) < 0)
		return r;
	return !reader->collector->counter.iterator || process->timers.count || process->has_unread_timers
	               ? read_timers(reader, &process->signals)
	               : 0;
}

const struct fact_reader signals_fact_reader = {.read = read_signals};
