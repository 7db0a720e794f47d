/* unwind_process [-a] [-s|-S] [-g SEED] [-v ADDRESS] PID...: a JSON line for each thread that is in a system
 * call. -a  with all registers, as the task iterator gives them; here a tracer fetches them -s  with source
 * lines -g  with part of the memory that is read replaced by garbage -v  with the name of this variable */
#include <elf.h>
#include <glob.h>
#include <jansson.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "target/live/live.h"
#include "target/live/proc_text.h"
#include "unwind/unwind.h"

static bool all_registers, sources, skip_runtime;
static unsigned int garbage_seed;
static uint64_t variable;
static int reads, opens;
static nsec_t unwinding, finding_sources;

static ssize_t read_memory(const struct target *target, const struct memory_span *spans, size_t count)
{
	ssize_t got = live_backend()->read_memory(target, spans, count);

	reads++;
	/* Words that are moved about look far more like a stack than random ones do. */
	for (size_t span = 0; garbage_seed && got > 0 && span < count; span++) {
		uint64_t *words = spans[span].buffer;

		for (size_t length = spans[span].size / sizeof(*words), i = 0; i < length / 8; i++) {
			size_t at = rand_r(&garbage_seed) % length;

			words[at] = i % 4 ? words[(at + rand_r(&garbage_seed) % 16) % length]
			                  : (uint64_t)rand_r(&garbage_seed);
		}
	}
	return got;
}

static int open_in_root(const struct target *target, const char *path)
{
	opens++;
	return live_backend()->open_in_root(target, path);
}

/* A tracer gets them in the order of a core file. It finds the thread about to repeat its call, so the
 * instruction pointer is left as /proc gave it. */
static bool fetch_registers(int tid, struct registers *registers)
{
	const struct arch *arch = arch_of_host();
	uint64_t all[MOST_CORE_REGISTERS];
	bool fetched = ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 &&
	               waitpid(tid, NULL, __WALL) == tid &&
	               ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){all, sizeof(all)}) == 0;

	ptrace(PTRACE_DETACH, tid, 0, 0);
	for (int i = 0; fetched && i < arch->register_count; i++)
		if (i != arch->instruction_pointer)
			registers->value[i] = all[arch->core->places ? arch->core->places[i] : i];
	registers->known = ALL_REGISTERS;
	return fetched;
}

static bool read_system_call(const struct target *thread, struct arena *arena, struct registers *ret)
{
	struct task_record record = {.syscall = -1};
	char *text;

	if (target_read_file(thread, "syscall", arena, &text, NULL) < 0)
		return false;
	proc_parse_syscall(text, arch_of_host(), &record);
	*ret = arch_registers_of(arch_of_host(), &record, NULL);
	return record.syscall >= 0;
}

static json_t *describe_frames(const struct stack *stack, struct arena *arena)
{
	json_t *frames = json_array();

	vec_foreach(frame, &stack->frames)
		json_array_append_new(
			frames,
			json_pack("{ss? ss? sI ss? ss? si sb sb}", "module", frame->module, "build_id",
		                  frame->build_id, "offset", (json_int_t)frame->offset, "function",
		                  frame->function ? text_printable(arena, frame->function) : NULL, "file",
		                  frame->file, "line", frame->line, "signal", frame->signal, "tail_call",
		                  frame->tail_call));
	return frames;
}

static void print_thread(struct unwinder *unwinder, const struct target *thread)
{
	cleanup(arena_free) struct arena arena = {};
	struct registers registers = {};
	cleanup(json_decrefp) json_t *line = NULL;
	struct stack stack;
	char *name;

	if (!read_system_call(thread, &arena, &registers) ||
	    target_read_file(thread, "comm", &arena, &name, NULL) < 0 ||
	    (all_registers && !fetch_registers(thread->tid, &registers)))
		return;
	unwinding -= clock_now();
	stack = unwinder_unwind(unwinder, &registers, &arena);
	unwinding += clock_now();
	finding_sources -= clock_now();
	if (sources)
		unwinder_add_sources(unwinder, &stack, &arena);
	finding_sources += clock_now();
	line = json_pack("{si ss% so sb ss? si si}", "tid", thread->tid, "name", name, strcspn(name, "\n"),
	                 "frames", describe_frames(&stack, &arena), "complete", stack.complete, "variable",
	                 variable ? unwinder_name_variable(unwinder, variable, &arena) : NULL, "reads", reads,
	                 "debug_files_sought", opens);
	json_dumpf(line, stdout, 0);
	putchar('\n');
}

static int print_process(int pid)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(globfree) glob_t threads = {};
	struct target_backend counting = *live_backend();
	cleanup(target_close) struct target target = {&counting, pid, .tid = pid};
	cleanup(unwinder_freep) struct unwinder *unwinder = unwinder_new(&target, skip_runtime);
	int r = target_read_mappings(&target);

	if (r < 0)
		return log_errno(r, "cannot read the mappings of %d", pid);
	counting.read_memory = read_memory;
	counting.open_in_root = open_in_root;
	glob(arena_printf(&arena, "/proc/%d/task/*", pid), 0, NULL, &threads);
	for (size_t i = 0; i < threads.gl_pathc; i++)
		print_thread(unwinder,
		             &(struct target){&counting, pid, .tid = atoi(path_name(threads.gl_pathv[i]))});
	return 0;
}

static size_t count_descriptors(void)
{
	cleanup(globfree) glob_t descriptors = {};

	glob("/proc/self/fd/*", 0, NULL, &descriptors);
	return descriptors.gl_pathc;
}

int main(int argc, char **argv)
{
	size_t descriptors = count_descriptors();

	for (int option; (option = getopt(argc, argv, "asSg:v:")) != -1;) {
		if (option == '?')
			return 2;
		all_registers |= option == 'a';
		sources |= option == 's' || option == 'S';
		skip_runtime |= option == 'S';
		if (option == 'g')
			garbage_seed = atoi(optarg);
		if (option == 'v')
			variable = strtoull(optarg, NULL, 0);
	}
	for (int i = optind; i < argc; i++)
		if (print_process(atoi(argv[i])) < 0)
			return 1;
	unwinder_flush();
	log_debug("unwinding took %" PRId64 " us and sources %" PRId64 " us", unwinding / USEC,
	          finding_sources / USEC);
	return count_descriptors() != descriptors && log_error(EBUSY, "a file was left open");
}
