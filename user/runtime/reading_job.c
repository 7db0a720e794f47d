#include "runtime/reading_job.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/text.h"

/* The guard copies this, so all that it needs follows it in one block: the layout, the semaphores and the
 * views of the threads. */
struct job {
	const struct language_runtime *runtime;
	const struct target_backend *backend; /* the live one is static, so it outlasts abandoned work */
	int tid;
	int ns_pid;
	bool forked;
	uint64_t signature;
	int first_id; /* 0 to learn the layout */
	size_t semaphore_count;
	size_t view_count;

	const char *version;
	const char *problem;
	struct language_threads result;
	uint64_t layout[];
};

static struct semaphore_file *semaphores_of(struct job *job)
{
	return (struct semaphore_file *)(job->layout + howmany(job->runtime->layout_size, sizeof(uint64_t)));
}

static struct kernel_thread_view *views_of(struct job *job)
{
	return (struct kernel_thread_view *)(semaphores_of(job) + job->semaphore_count);
}

static int work(struct arena *arena, void *arguments)
{
	struct job *job = arguments;
	struct reading reading = {
		.memory = {job->backend, .tid = job->tid},
		.arch = job->backend->arch,
		.signature = job->signature,
		.views = views_of(job),
		.view_count = job->view_count,
		.semaphores = semaphores_of(job),
		.semaphore_count = job->semaphore_count,
		.ns_pid = job->ns_pid,
		.forked = job->forked,
		.next_id = job->first_id,
		.now = clock_now(),
		.arena = arena,
	};

	if (job->first_id)
		job->runtime->read_threads(&reading, job->layout);
	else
		job->problem = job->runtime->learn(&reading, job->layout, &job->version);
	job->result = reading.result;
	job->result.is_cut_short |= memory_is_spent(&reading.memory);
	arena_free(&reading.memory.arena);
	return reading.memory.error;
}

static bool is_semaphore(const struct mapping *mapping)
{
	return mapping->shared && text_after(path_name(mapping->path), "sem.");
}

static struct kernel_thread_view view_of(const struct thread *thread)
{
	const struct wait *wait = wait_at_first_look(thread);
	bool sleeps = thread->state != THREAD_STOPPED && wait->sleep == SLEEP_INTERRUPTIBLE;

	return (struct kernel_thread_view){thread->ns_tid,
	                                   thread->tid,
	                                   sleeps ? wait->kind : WAIT_NONE,
	                                   sleeps && wait_is_on_futex(wait) ? wait->futex.address : 0,
	                                   wait_will_time_out(wait),
	                                   thread->state == THREAD_RUNNING};
}

static struct job *make_job(const struct language_runtime *runtime, const struct target *target,
                            const struct process *process, const void *layout, struct arena *arena)
{
	size_t semaphores = 0;
	struct job *job;

	vec_foreach(mapping, &target->mappings)
		semaphores += is_semaphore(mapping);
	job = arena_alloc(arena, sizeof(*job) + roundup(runtime->layout_size, sizeof(uint64_t)) +
	                                 semaphores * sizeof(struct semaphore_file) +
	                                 process->threads.count * sizeof(struct kernel_thread_view));
	*job = (struct job){runtime,
	                    target->backend,
	                    target->tid,
	                    process->ns_pid,
	                    .forked = process->forked,
	                    .signature = ~target_strip_signature(target, UINT64_MAX)};
	memcpy(job->layout, layout, runtime->layout_size);
	vec_foreach(mapping, &target->mappings)
		if (is_semaphore(mapping))
			semaphores_of(job)[job->semaphore_count++] = (struct semaphore_file){
				mapping->start, mapping->device << 40 ^ mapping->inode};
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD)
			views_of(job)[job->view_count++] = view_of(thread);
	qsort(views_of(job), job->view_count, sizeof(struct kernel_thread_view), compare_ints);
	return job;
}

static int run_job(struct job *job, int pid, struct arena *arena)
{
	if (!job->backend->is_live)
		return work(arena, job);
	return guard_run(pid, work, job, (char *)(views_of(job) + job->view_count) - (char *)job, arena);
}

int reading_job_learn(const struct language_runtime *runtime, struct target *target,
                      const struct process *process, void *layout, struct arena *arena,
                      struct process_language *ret)
{
	cleanup(arena_free) struct arena scratch = {};
	struct job *job = make_job(runtime, target, process, layout, &scratch);
	int r = run_job(job, target->pid, &scratch);

	memcpy(layout, job->layout, runtime->layout_size);
	ret->version = arena_strdup(arena, job->version);
	ret->problem = arena_strdup(arena, job->problem);
	return r;
}

int language_read_threads(struct target *target, const struct process *process, int first_id,
                          struct arena *arena, struct language_threads *ret)
{
	cleanup(arena_free) struct arena scratch = {};
	enum language language = process->language.language;
	/* Only Python has locks in shared memory, and a JVM has many mappings to list. */
	int r = language == LANGUAGE_PYTHON ? target_read_mappings(target) : 0;
	struct job *job;

	if (r < 0)
		return r;
	job = make_job(language_runtime_of(language), target, process, process->language.layout, &scratch);
	job->first_id = first_id;
	r = run_job(job, target->pid, arena);
	if (r < 0)
		return r;
	*ret = job->result;
	for (size_t i = 0; i < job->semaphore_count; i++)
		vec_push(arena, &ret->semaphores, semaphores_of(job)[i].id);
	vec_sort_unique(&ret->threads, compare_ints);
	vec_foreach(thread, &ret->threads) {
		/* Past the budget, a reader may have overlooked a holder. */
		if (ret->is_cut_short || !thread->wait.basis) {
			thread->wait.basis = HOLDER_UNKNOWN;
			thread->wait.holders.count = 0;
			thread->wait.holder_is_gone = false;
		}
	}
	return 0;
}
