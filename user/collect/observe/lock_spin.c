/* Samples a forked child's only thread, to see whether it spins on a lock (model/lock_spin.h). It does if
 * every sample finds it trying one, and meanwhile it does no I/O and its variables stay the same. No system
 * call is traced, and the first sample usually rules a healthy child out. */
#include "base/clock.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "collect/observe/retry_loop.h"
#include "collect/waits/wait_reader.h"
#include "probe/calls/cpu_sampler.h"
#include "target/live/proc_text.h"

#define SPACING (4 * MSEC)
/* It is short, since a thread that keeps yielding gets little CPU time on a busy host. */
#define SAMPLE_PERIOD (53 * USEC)
#define LONGEST_SAMPLING (700 * MSEC)
#define LONGEST_PAUSE MINUTE
#define LONGEST_PAUSE_WHEN_FOUND (4 * SECOND)
enum {
	MOST_AT_ONCE = 32,
	MOST_IN_A_SCAN_OF_WATCH = 2,
	ENOUGH_SAMPLES = 64, /* on a CPU */
	FEWEST_SAMPLES = 12, /* when the time is up */
	ENOUGH_NAPS = 3,
	FEWEST_ROUNDS = 12,
	DEEPEST_FRAME = 8,
	NEARBY_BYTES = 64,
	MOST_VARIABLE_BYTES = 64 << 10
};

struct spinner {
	struct process_reader reader;
	struct loop_reader loops;
	struct cpu_sampler *sampler;
	bool sought_sampler;
	bool is_done;
	int samples;
	int64_t first_sleeps;
	int64_t naps;
	struct registers registers; /* of the first sample */
	uint64_t progress;          /* as measure_progress() found it then */
	struct stack stack;
};

/* Each is a function that returns only once it has a lock in memory. Other names with "lock" in them may be
 * those of a loop that polls a file. */
static bool is_named_as_spin(const char *function)
{
	static const char *const words[] = {"spin_lock",       "spinlock::lock",  "spinlock::slowlock",
	                                    "spinlockdelay",   "spinlock_lock",   "malloc_mutex_lock",
	                                    "mutex_timedlock", "mutex_clocklock", "spin_adaptive"};

	for (size_t i = 0; function && i < ARRAY_SIZE(words); i++)
		if (strcasestr(function, words[i]))
			return true;
	return false;
}

/* The frame's address in the process, or 0. */
static uint64_t address_of(const mapping_vec *mappings, const struct frame *frame)
{
	const struct mapping *fixed = mapping_find(mappings, frame->offset);

	if (!frame->module || (fixed && text_is(frame->module, fixed->path)))
		return frame->offset;
	vec_foreach(mapping, mappings)
		if (!mapping->offset && text_is(frame->module, mapping->path))
			return mapping->start + frame->offset;
	return 0;
}

static bool is_trying_a_lock(struct spinner *spinner, const struct stack *stack, bool is_asleep)
{
	for (size_t i = 0; i < MIN(stack->frames.count, DEEPEST_FRAME); i++) {
		const struct frame *frame = &stack->frames.items[i];

		/* A caller's frame points into its call instruction, one byte before the return address. */
		if (is_named_as_spin(frame->function) ||
		    (!frame->tail_call &&
		     retry_loop_holds(&spinner->loops,
		                      address_of(&spinner->reader.target.mappings, frame) + (i > 0),
		                      is_asleep || i > 0)))
			return true;
	}
	return false;
}

/* Another process could release a lock in shared memory. A sleeper's registers are not all known, so there
 * any such memory counts. */
static bool may_be_shared(const mapping_vec *mappings, const struct stack_capture *capture)
{
	const uint64_t *words = capture ? capture->bytes : NULL;

	vec_foreach(mapping, mappings) {
		if (!mapping->shared || !mapping->writable)
			continue;
		if (!capture)
			return true;
		for (size_t i = 0; i < MOST_REGISTERS; i++)
			if (capture->registers.value[i] - mapping->start < mapping->end - mapping->start)
				return true;
		for (size_t i = 0; i < MIN(capture->size, CACHE_PAGE / 4) / sizeof(*words); i++)
			if (words[i] - mapping->start < mapping->end - mapping->start)
				return true;
	}
	return false;
}

static uint64_t hash_memory(struct process_reader *reader, uint64_t address, size_t size)
{
	cleanup(freep) void *bytes = must(malloc(size));
	struct memory_span span = {.address = address, .buffer = bytes, .size = size};

	return target_read_now(&reader->target, &span, 1) < 0 ? 0 : hash_bytes(bytes, size);
}

/* A number that changes if the thread does I/O, or changes the first of its program's variables or the memory
 * that its registers pointed to. Its stack is left out, since a spin may count its rounds there. */
static uint64_t measure_progress(struct spinner *spinner)
{
	struct process_reader *reader = &spinner->reader;
	const mapping_vec *mappings = &reader->target.mappings;
	const struct mapping *stack =
		mapping_find(mappings, spinner->registers.value[reader->target.backend->arch->stack_pointer]);
	uint64_t sum = 0;
	char *io;

	if (target_read_file(&reader->target, "io", &reader->arena, &io, NULL) == 0)
		sum = proc_number(io, "syscr:", 10) + proc_number(io, "syscw:", 10);
	for (size_t i = 0; i < MOST_REGISTERS; i++) {
		uint64_t line = spinner->registers.value[i] / NEARBY_BYTES * NEARBY_BYTES;
		const struct mapping *mapping = mapping_find(mappings, line);

		if (mapping && mapping->writable && !mapping->shared && mapping != stack)
			sum += hash_memory(reader, line, NEARBY_BYTES);
	}
	vec_foreach(mapping, mappings)
		if (mapping->writable && !mapping->shared && mapping->inode)
			return sum + hash_memory(reader, mapping->start,
			                         MIN(mapping->end - mapping->start, MOST_VARIABLE_BYTES));
	return sum;
}

/* `capture` is NULL for a thread that is asleep. Fails with -ESRCH if the sample rules a spin out. */
static int weigh_sample(struct spinner *spinner, const struct registers *registers,
                        const struct stack_capture *capture)
{
	struct process_reader *reader = &spinner->reader;
	struct stack stack;

	if (may_be_shared(&reader->target.mappings, capture))
		return -ESRCH;
	stack = capture ? unwinder_unwind_capture(reader->unwinder, capture, &reader->arena)
	                : unwinder_unwind(reader->unwinder, registers, &reader->arena);
	if (!is_trying_a_lock(spinner, &stack, !capture))
		return -ESRCH;
	if (!spinner->stack.frames.count) {
		spinner->stack = stack;
		spinner->registers = *registers;
		spinner->progress = measure_progress(spinner);
	}
	return 0;
}

static int sample_running(struct spinner *spinner)
{
	cleanup(arena_free) struct arena arena = {};
	capture_vec captures = {};
	int r = 0;

	if (!spinner->sought_sampler)
		cpu_sampler_open(spinner->reader.target.tid, SAMPLE_PERIOD, &spinner->sampler);
	spinner->sought_sampler = true;
	if (!spinner->sampler)
		return 0;
	cpu_sampler_drain(spinner->sampler, &arena, &captures);
	vec_foreach(capture, &captures)
		r = r ?: weigh_sample(spinner, &capture->registers, capture);
	spinner->samples += (int)captures.count;
	return r;
}

/* The thread may wake while its stack is read, but a spin's frames stay the same. */
static int sample_asleep(struct spinner *spinner, const struct task_record *record)
{
	struct process_reader *reader = &spinner->reader;
	struct wait wait = wait_decode(reader->target.backend->arch, record);
	struct registers registers = arch_registers_of(reader->target.backend->arch, record,
	                                               reader->process->threads.items->record);
	int64_t sleeps;
	char *status;
	int r;

	if (!wait_will_time_out(&wait) || wait_has(&wait, NAMES_FILES))
		return -ESRCH;
	r = target_read_file(&reader->target, "status", &reader->arena, &status, NULL);
	if (r < 0)
		return r;
	sleeps = (int64_t)proc_number(status, "voluntary_ctxt_switches:", 10);
	spinner->first_sleeps = spinner->first_sleeps ?: sleeps;
	spinner->naps = sleeps - spinner->first_sleeps;
	return weigh_sample(spinner, &registers, NULL);
}

static int sample(struct spinner *spinner, int round)
{
	struct process_reader *reader = &spinner->reader;
	struct task_record record = {.state = TASK_IS_WAITING};
	struct unwinder *unwinder;
	int r = round ? 0 : process_reader_unwinder(reader, &unwinder) ?: loop_reader_open(reader, &spinner->loops);

	target_forget_pages(&reader->target);
	r = r ?: target_read_syscall(&reader->target, reader->target.tid, &record);
	if (r < 0)
		return r;
	r = record.state == TASK_IS_RUNNING ? sample_running(spinner) : sample_asleep(spinner, &record);
	/* Without a sampler, a thread that never sleeps cannot be judged. */
	return r ?: round >= FEWEST_ROUNDS && !spinner->sampler && !spinner->first_sleeps ? -ESRCH : 0;
}

static bool has_enough(const struct spinner *spinner, int round)
{
	return round >= FEWEST_ROUNDS && (spinner->samples >= ENOUGH_SAMPLES || spinner->naps >= ENOUGH_NAPS);
}

static void conclude(struct spinner *spinner, int result)
{
	struct process *process = spinner->reader.process;
	struct thread *thread = process->threads.items;
	struct lock_spin *spin = &process->spin;

	spinner->is_done = true;
	spin->is_found = result == 0 && measure_progress(spinner) == spinner->progress;
	spin->fact = process_reader_note_result(&spinner->reader, target_is_gone(result) ? 0 : result);
	spin->pause =
		MIN(MAX(4 * spin->pause, SECOND), spin->is_found ? LONGEST_PAUSE_WHEN_FOUND : LONGEST_PAUSE);
	spin->due = clock_now() + spin->pause;
	/* The first stack is kept, so that the finding's words stay the same and its memory does not grow. */
	if (spin->is_found && !spin->stack.frames.count)
		spin->stack = stack_copy(&process->image_arena, &spinner->stack);
	if (spin->is_found)
		thread->stack_fact = thread->sources_fact = (struct fact){};
	cpu_sampler_close(spinner->sampler);
	loop_reader_close(&spinner->loops);
	process_reader_close(&spinner->reader);
}

static void sample_together(struct spinner *spinners, size_t count, nsec_t end)
{
	for (int round = 0, left = (int)count; left; round++) {
		bool is_late = clock_now() >= end;

		for (struct spinner *spinner = spinners; spinner < spinners + count; spinner++) {
			int r;

			if (spinner->is_done)
				continue;
			r = !is_late                            ? sample(spinner, round)
			    : spinner->samples < FEWEST_SAMPLES ? -ESRCH
			                                        : 0;
			if (r < 0 || is_late || has_enough(spinner, round)) {
				conclude(spinner, r);
				left--;
			}
		}
		if (left)
			clock_sleep(SPACING);
	}
}

/* Needs beyond the first MOST_AT_ONCE are left for the next round. A watch must stay cheap, so it leaves all
 * but a few for its next scan. */
static void sample_spins(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	bool is_watch = snapshot->settle && !snapshot->explains;
	struct spinner spinners[MOST_AT_ONCE];
	size_t count = 0;

	vec_foreach(need, needs) {
		struct process *process = snapshot_find_process(snapshot, need->pid);

		if (count < (is_watch ? MOST_IN_A_SCAN_OF_WATCH : MOST_AT_ONCE)) {
			spinners[count++] =
				(struct spinner){.reader = process_reader_open(collector, process)};
		} else if (is_watch) {
			process->spin.fact.state = process->spin.fact.state ?: FACT_GONE;
			process->spin.due = clock_now();
		}
	}
	sample_together(spinners, count, MIN(clock_now() + LONGEST_SAMPLING, collector->deadline));
}

const struct fact_reader lock_spin_fact_reader = {.sample = sample_spins};
