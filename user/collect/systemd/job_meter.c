#include "collect/systemd/job_meter.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/collect.h"
#include "collect/observe/thread_counters.h"
#include "model/shell_name.h"
#include "target/live/proc_text.h"

#define LONGEST_COMMAND (5 * SECOND)
enum {
	/* In bytes a second. A loop that polls may read a file of /proc, or write a line. */
	WORKING_DATA_RATE = 8 << 10,
	SMALLEST_WORK = 16 << 10,
	RESTLESS_PERCENT = 10,
	MOST_METERED_THREADS = 1024,
	MOST_PROGRAMS = 64,
	/* A shell runs several times for each command. */
	WAKES_OF_A_ROUND = 2
};

struct thread_sample {
	struct thread_counters first;
	struct thread_counters last;
};

struct sampling {
	struct stretch *stretch;
	nsec_t now;
	int64_t bytes; /* since the stretch began */
	int restless_pid;
};

/* The commands that scripts poll with. They report on something, and leave it as it is. */
static bool only_looks(const char *program)
{
	return name_is_shell(program) ||
	       text_in(program, "sleep", "usleep", "true", "false", "test", "[", "echo", "printf", "date",
	               "expr", "seq", "cat", "head", "tail", "cut", "tr", "wc", "awk", "sed", "grep", "egrep",
	               "fgrep", "jq", "ls", "stat", "ps", "pgrep", "pidof", "kill", "fuser", "lsof", "ss",
	               "netstat", "ip", "ping", "getent", "mountpoint", "findmnt", "lsblk", "systemctl",
	               "logger", "timeout");
}

static struct command_runs *runs_of(struct stretch *stretch, const char *program)
{
	vec_foreach(runs, &stretch->commands)
		if (text_is(runs->program, program))
			return runs;
	stretch->has_worked |= stretch->commands.count >= MOST_PROGRAMS;
	return vec_push(&stretch->arena, &stretch->commands,
	                (struct command_runs){.program = arena_strdup(&stretch->arena, program)});
}

static void sample_thread(struct sampling *sampling, struct process_reader *reader, int tid)
{
	struct stretch *stretch = sampling->stretch;
	struct thread_sample *sample = table_get_number(&stretch->threads, tid);
	struct thread_counters now = sample ? sample->last : (struct thread_counters){};

	thread_counters_read(reader, tid, &now);
	if (!sample) {
		table_set_number(
			&stretch->arena, &stretch->threads, tid,
			arena_copy(&stretch->arena, &(struct thread_sample){now, now}, sizeof(*sample)));
		return;
	}
	sampling->bytes += now.bytes - sample->first.bytes + now.disk_bytes - sample->first.disk_bytes;
	/* A walk through folders on a file server shows in no counter. A script is in D state as it starts a
	 * command. */
	stretch->has_worked |=
		now.state == 'D' && sample->last.state == 'D' && !process_runs_script(reader->process);
	if (now.turns - sample->first.turns > stretch->wakes) {
		stretch->wakes = now.turns - sample->first.turns;
		stretch->waking_tid = tid;
	}
	/* Under a CPU quota, a thread can get little time and yet never sleep. */
	if ((now.state == 'R' && sample->last.state == 'R') ||
	    now.cpu_time + now.cpu_wait - sample->last.cpu_time - sample->last.cpu_wait >=
	            (sampling->now - stretch->sampled) / 100 * RESTLESS_PERCENT)
		sampling->restless_pid = reader->process->pid;
	sample->last = now;
}

/* Without the work counter it is not known where a write went, so each counts. The file has those of the
 * process's ended children too. */
static void sample_writes(struct stretch *stretch, struct process_reader *reader)
{
	const uint64_t *before = table_get_number(&stretch->written, reader->process->pid);
	uint64_t written;
	char *text;

	if (target_read_file(&reader->target, "io", &reader->arena, &text, NULL) < 0) {
		stretch->has_worked = true;
		return;
	}
	written = proc_number(text, "wchar:", 10);
	stretch->has_worked |= before && *before != written;
	if (!before)
		table_set_number(&stretch->arena, &stretch->written, reader->process->pid,
		                 arena_copy(&stretch->arena, &written, sizeof(written)));
}

static nsec_t oldest_start(const struct snapshot *snapshot, const int_vec *pids)
{
	nsec_t oldest = INT64_MAX;

	vec_foreach(pid, pids)
		oldest = MIN(oldest, snapshot_find_process(snapshot, *pid)->start);
	return oldest - snapshot->suspended;
}

static bool has_run_commands(const struct stretch *stretch)
{
	vec_foreach(runs, &stretch->commands)
		if (runs->successes + runs->failures)
			return true;
	return false;
}

void job_meter_sample(struct collector *collector, struct job_meter *meter, const int_vec *pids,
                      struct work_counter *counter)
{
	const struct snapshot *snapshot = collector->snapshot;
	struct stretch *stretch = &meter->stretch;
	struct sampling sampling = {stretch, .now = clock_now()};
	nsec_t looked = snapshot->origin.now;
	nsec_t lasting_by = looked - MIN(LONGEST_COMMAND, (looked - oldest_start(snapshot, pids)) / 2);

	vec_foreach(pid, pids) {
		struct process *process = snapshot_find_process(snapshot, *pid);
		cleanup(process_reader_close) struct process_reader reader =
			process_reader_open(collector, process);
		bool is_lasting = process->start - snapshot->suspended <= lasting_by;
		int restless_before = sampling.restless_pid;

		if (counter)
			stretch->has_worked |=
				work_counter_add(counter, *pid,
			                         (struct metered_process){stretch->number, is_lasting}) < 0;
		if (!is_lasting)
			continue;
		if (!snapshot->has_bpf || collector->job_meters.counter_has_failed)
			sample_writes(stretch, &reader);
		stretch->has_worked |= stretch->threads.count + process->threads.count > MOST_METERED_THREADS;
		for (size_t i = 0; !stretch->has_worked && i < process->threads.count; i++)
			sample_thread(&sampling, &reader, process->threads.items[i].tid);
		if (!process_runs_script(process))
			continue;
		/* Its subshells have its name. */
		runs_of(stretch, process->name)->is_script = true;
		/* Starting commands takes CPU time too. */
		if (has_run_commands(stretch))
			sampling.restless_pid = restless_before;
	}
	stretch->began = stretch->began ?: sampling.now;
	stretch->has_worked |= sampling.bytes >= MAX(SMALLEST_WORK, (sampling.now - stretch->began) / SECOND *
	                                                                    WORKING_DATA_RATE);
	stretch->restless_pid = sampling.restless_pid;
	stretch->sampled = sampling.now;
}

void job_meter_add_count(struct job_meter *meter, const struct work_count *count)
{
	char program[sizeof(count->key.program) + 1] = {};

	memcpy(program, count->key.program, sizeof(count->key.program));
	if (count->key.event == WORK_DATA)
		meter->stretch.has_worked = true;
	else if (count->key.event == WORK_COMMAND_FAILED)
		runs_of(&meter->stretch, program)->failures += (int64_t)count->count;
	else
		runs_of(&meter->stretch, program)->successes += (int64_t)count->count;
}

/* A loop's condition tells most about it, and its pause least. */
static int telling_rank(const struct command_runs *runs)
{
	if (runs->is_script || !(runs->successes + runs->failures))
		return 0;
	return text_in(runs->program, "sleep", "usleep") ? 1 : runs->successes ? 2 : 3;
}

struct job_progress job_meter_judge(const struct job_meter *meter)
{
	const struct stretch *stretch = &meter->stretch;
	struct job_progress progress = {{.state = FACT_KNOWN},
	                                stretch->began,
	                                stretch->sampled - stretch->began,
	                                stretch->waking_tid,
	                                .restless_pid = stretch->restless_pid};
	const struct command_runs *telling = NULL;
	int64_t failed_tries = 0, deeds = 0;

	vec_foreach(runs, &stretch->commands) {
		progress.rounds = MAX(progress.rounds, runs->successes + runs->failures);
		if (telling_rank(runs) > (telling ? telling_rank(telling) : 0))
			telling = runs;
		if (!runs->successes)
			failed_tries = MAX(failed_tries, runs->failures);
		if (!runs->is_script && !only_looks(runs->program))
			deeds = MAX(deeds, runs->successes);
	}
	/* In `until curl URL | grep -q ready`, curl succeeds each time. In `grep -q x FILE || convert FILE`
	 * grep fails each time too, but there a file changes. */
	if (stretch->has_worked || deeds > failed_tries + (failed_tries > 0))
		return (struct job_progress){.fact = progress.fact};
	/* Of a pause, which may be long, only whole runs count as rounds. */
	vec_foreach(runs, &stretch->commands)
		if (telling_rank(runs) == 1)
			progress.rounds = runs->successes + runs->failures;
	if (!has_run_commands(stretch))
		progress.rounds = stretch->wakes / WAKES_OF_A_ROUND;
	progress.program = telling ? telling->program : NULL;
	progress.program_fails = telling && !telling->successes;
	return progress;
}

void job_meter_reset(struct job_meter *meter)
{
	arena_free(&meter->stretch.arena);
	meter->stretch = (struct stretch){};
}
