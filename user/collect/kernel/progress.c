/* Tells a slow resource from one that stands still. A *meter* follows one counter from scan to scan, such as
 * a disk's completed requests. A single scan has no earlier reading, so it waits for a change. */
#include "base/clock.h"
#include "collect/fact_reader.h"
#include "collect/kernel/kernel_reader.h"
#include "target/live/proc_text.h"

/* A thread that retries is not found asleep by every scan, so a meter outlives the longest pause
 * between two. */
#define METER_LIFE (12 * SECOND)
/* After this long without a reading, a change says nothing about now. */
#define LONGEST_BREAK (2500 * MSEC)
#define FIRST_PAUSE (10 * MSEC)
#define LONGEST_PAUSE (500 * MSEC)

/* How much a counter may grow without that being progress: at once, and in each second. */
struct tolerance {
	uint64_t burst;
	uint64_t rate;
};

static const struct tolerance any_change = {0, 0};
static const struct tolerance log_lines = {16384, 16384};
/* At its harshest, a memory limit lets a thread sleep anew once in 2 s, and an NFS call is retried every
 * 3 s. */
static const struct tolerance retries = {8, 4};

struct meter {
	const char *key;
	uint64_t base; /* the counter when it last counted as changed */
	struct progress progress;
};

static struct meter *add_meter(struct kernel_sources *sources, struct meter meter)
{
	struct arena *arena = &sources->meters_arena;
	struct meter *added = *vec_push(arena, &sources->meters, arena_copy(arena, &meter, sizeof(meter)));

	added->key = arena_strdup(arena, meter.key);
	table_set_string(arena, &sources->meters_by_key, added->key, added);
	return added;
}

void kernel_sources_end_scan(struct kernel_sources *sources)
{
	struct arena old_arena = sources->meters_arena;
	__typeof__(sources->meters) old = sources->meters;

	sources->meters_arena = (struct arena){};
	sources->meters_by_key = (struct table){};
	memset(&sources->meters, 0, sizeof(sources->meters));
	vec_foreach(meter, &old)
		if ((*meter)->progress.watched_until > clock_now() - METER_LIFE)
			add_meter(sources, **meter);
	arena_free(&old_arena);
}

static struct progress note_reading(struct kernel_reader *reader, const char *key, uint64_t value,
                                    struct tolerance tolerance)
{
	struct kernel_sources *sources = &reader->collector->kernel;
	nsec_t now = clock_now();
	struct meter *meter =
		table_get_string(&sources->meters_by_key, key)
			?: add_meter(sources, (struct meter){key, value, .progress = {now, now, 0}});
	nsec_t elapsed = now - (meter->progress.changed_at ?: meter->progress.watched_since);

	if (value - meter->base > tolerance.burst + tolerance.rate * (elapsed / MSEC) / 1000) {
		meter->base = value;
		meter->progress.changed_at = now;
		if (meter->progress.watched_until < now - LONGEST_BREAK)
			meter->progress = (struct progress){.watched_since = now};
	}
	meter->progress.watched_until = now;
	return meter->progress;
}

/* A server's replies are writes. Its reads count only towards a transfer, as new victims cause them too. */
static void measure_server(struct kernel_reader *reader, struct resource *mount, const char *key)
{
	uint64_t written = 0, read = 0;

	vec_foreach(pid, &mount->servers) {
		const char *text = kernel_reader_proc(reader, *pid, "io");

		if (!text)
			return;
		written += proc_number(text, "wchar:", 10);
		read += proc_number(text, "rchar:", 10);
	}
	if (!mount->servers.count)
		return;
	mount->progress = note_reading(reader, key, written, any_change);
	mount->transfer = note_reading(reader, arena_printf(&reader->arena, "%s transfer", key),
	                               read + written, log_lines);
}

void progress_measure(struct kernel_reader *reader, struct resource *resource)
{
	const char *key = arena_printf(&reader->arena, "%d %" PRIu64 " %s", resource->kind, resource->device,
	                               resource->name);
	bool is_read = false;
	uint64_t value = 0;

	switch (resource->kind) {
	case RESOURCE_FUSE:
		return measure_server(reader, resource, key);
	case RESOURCE_NFS:
		is_read = nfs_read_counter(reader, resource, &value);
		break;
	case RESOURCE_DEVICE:
		is_read = device_read_counter(reader, resource, &value);
		break;
	case RESOURCE_IO_LIMIT:
		is_read = io_limit_read_counter(reader, resource, &value);
		break;
	case RESOURCE_FILESYSTEM:
	case RESOURCE_MEMORY_LIMIT:
	case RESOURCE_KINDS:
		break;
	}
	if (is_read)
		resource->progress = note_reading(reader, key, value, any_change);
}

void progress_measure_thread(struct kernel_reader *reader, const struct thread *thread,
                             struct kernel_wait *wait)
{
	bool retries_by_itself = kernel_wait_is_retried(thread, wait);
	const char *status = retries_by_itself || thread->since_is_lower_bound
	                             ? kernel_reader_proc(reader, thread->tid, "status")
	                             : NULL;
	struct task_record now = {};

	if (wait->is_taken)
		wait->taken = note_reading(
			reader,
			arena_printf(&reader->arena, "request %d %" PRIu64, thread->tid, thread->switches), 0,
			any_change);
	if (!status)
		return;
	proc_parse_status(status, &now);
	wait->runs = note_reading(reader,
	                          arena_printf(&reader->arena, "thread %d %" PRId64 " %d", thread->tid,
	                                       thread->start, thread->kernel_area),
	                          retries_by_itself ? proc_number(status, "voluntary_ctxt_switches:", 10)
	                                            : now.switches,
	                          retries_by_itself ? retries : any_change);
}

struct sampling {
	struct kernel_reader reader;
	nsec_t window;
	struct table measured; /* the resources that have been read in this pass */
};

static bool is_unsettled(const struct sampling *sampling, const struct progress *progress)
{
	return progress->watched_since && !progress->changed_at &&
	       progress->watched_until - progress->watched_since < sampling->window;
}

/* Returns whether it, or what is below it, has been seen at work. */
static bool measure_tree(struct sampling *sampling, int number, int depth, bool *is_open)
{
	struct resource *resource = resource_at(sampling->reader.view, number);
	bool works;

	if (!table_get_number(&sampling->measured, number))
		progress_measure(&sampling->reader, resource);
	table_set_number(&sampling->reader.arena, &sampling->measured, number, resource);
	works = resource->kind == RESOURCE_FUSE ? resource->transfer.changed_at
	                                        : resource->progress.changed_at;
	*is_open |=
		is_unsettled(sampling, &resource->progress) || is_unsettled(sampling, &resource->transfer);
	for (size_t i = 0; depth < DEEPEST_RESOURCE && i < resource->below.count; i++) {
		const struct resource *below = resource_at(sampling->reader.view, resource->below.items[i]);
		bool below_works = measure_tree(sampling, resource->below.items[i], depth + 1, is_open);

		/* A limit can hold one cgroup back on a device that is busy for others. */
		if (below->kind == RESOURCE_IO_LIMIT && !below_works)
			return false;
		works |= below_works && resource->kind == RESOURCE_FILESYSTEM;
	}
	return works;
}

/* Returns whether the thread's wait needs more watching. */
static bool measure_wait(struct sampling *sampling, const struct thread *thread)
{
	struct kernel_wait *wait = kernel_wait_at(sampling->reader.view, thread->kernel_wait);
	bool is_open = false, works = false;

	if (!wait)
		return false;
	progress_measure_thread(&sampling->reader, thread, wait);
	vec_foreach(number, &wait->resources)
		works |= measure_tree(sampling, *number, 0, &is_open) && number == wait->resources.items;
	return !works && !wait->runs.changed_at &&
	       (is_open || is_unsettled(sampling, &wait->runs) || is_unsettled(sampling, &wait->taken));
}

static bool measure_all(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	struct sampling sampling = {.window = progress_window(snapshot->min_age)};
	bool is_open = false;

	kernel_reader_open(&sampling.reader, collector, snapshot);
	vec_foreach(need, needs) {
		struct thread *thread = snapshot_find_thread(snapshot, need->pid, need->tid);

		if (!thread)
			continue;
		thread->progress_fact.state = FACT_KNOWN;
		is_open |= measure_wait(&sampling, thread);
	}
	kernel_reader_close(&sampling.reader);
	return is_open;
}

static void watch_progress(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	nsec_t end = collector->deadline - LONGEST_PAUSE - SECOND;

	if (snapshot->asked)
		end = MIN(end, clock_now() + snapshot->observe);
	for (nsec_t pause = FIRST_PAUSE;
	     needs->count && measure_all(collector, snapshot, needs) && clock_now() < end;
	     pause = MIN(2 * pause, LONGEST_PAUSE))
		clock_sleep(pause);
}

const struct fact_reader progress_fact_reader = {.sample = watch_progress};
