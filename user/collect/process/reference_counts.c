/* How many references the kernel counts to each pipe and locked file of a process, and how many of those the
 * process explains. A reference that no process explains belongs to a holder that /proc does not show: a
 * descriptor in flight on a socket, in an io_uring, in one thread's own table, or in
 * another PID namespace. */
#include <limits.h>

#include "base/clock.h"
#include "collect/fact_reader.h"
#include "probe/tasks/task_iterator.h"

#define SPACING MSEC
enum {
	RECOUNTS = 20
};

static void add_one(struct arena *arena, struct table *counts, uint64_t key)
{
	table_set_number(arena, counts, key, (char *)table_get_number(counts, key) + 1);
}

/* A poll takes a reference to each of its files. Other calls take one only if the table is shared, since only
 * then can the descriptor be closed under them. An epoll set takes none. */
static struct table count_blocked_calls(struct process_reader *reader)
{
	bool is_shared = process_live_threads(reader->process) > 1;
	struct table by_fd = {};

	vec_foreach(thread, &reader->process->threads)
		if (wait_has(&thread->wait, PINS_FILES) ||
		    (is_shared && wait_has(&thread->wait, PINS_SHARED_FILES)))
			vec_foreach(awaited, &thread->awaited)
				add_one(&reader->arena, &by_fd, awaited->descriptor.fd);
	return by_fd;
}

static int count_mappings(struct process_reader *reader, struct table *by_inode)
{
	bool holds_locks = false;
	int r;

	vec_foreach(held, &reader->process->descriptors.held)
		holds_locks |= held->kind == DESCRIPTOR_FILE && !held->lock.per_process;
	r = holds_locks ? target_read_mappings(&reader->target) : 0;
	vec_foreach(mapping, &reader->target.mappings)
		add_one(&reader->arena, by_inode, mapping->inode);
	return r;
}

/* Any reader of /proc holds a reference for a moment, so count twice and use the lower count. */
static int count_twice(struct process_reader *reader, struct reference_counter *counter, int fd,
                       struct open_file_record *ret)
{
	const struct task_record *thread = process_live_thread(reader->process)->record;
	struct open_file_record again = {};
	int r = task_iterator_count_references(counter->iterator, thread, fd, ret)
	                ?: task_iterator_count_references(counter->iterator, thread, fd, &again);

	if (r < 0)
		return r;
	ret->references = MIN(ret->references, again.references);
	/* If another process shares the descriptor table, it holds every file in it without adding a
	 * reference, so the counts prove nothing. */
	return MIN(ret->table_users, again.table_users) > process_live_threads(reader->process) ? -ESRCH : 0;
}

static int number_of(struct reference_counter *counter, uint64_t address)
{
	if (!table_get_number(&counter->descriptions, address))
		table_set_number(&counter->arena, &counter->descriptions, address,
		                 (void *)(counter->descriptions.count + 1));
	return (int)(intptr_t)table_get_number(&counter->descriptions, address);
}

/* A file with many descriptors is counted many times, and a reader of /proc is likely to inflate one of the
 * counts. Use the lowest for all of them. */
static void keep_lowest_counts(struct arena *arena, struct process *process)
{
	struct table lowest = {};

	vec_foreach(held, &process->descriptors.held) {
		const struct descriptor *other = table_get_number(&lowest, held->description);

		if (!other || held->references < other->references)
			table_set_number(arena, &lowest, held->description, held);
	}
	vec_foreach(held, &process->descriptors.held)
		held->references =
			((struct descriptor *)table_get_number(&lowest, held->description))->references;
}

static int read_counts(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct reference_counter *counter = &reader->collector->counter;
	struct table calls = count_blocked_calls(reader), mappings = {};
	const struct descriptor *last = NULL;
	struct open_file_record file = {};
	int r = counter->iterator && process_live_thread(reader->process) ? count_mappings(reader, &mappings)
	                                                                  : -ESRCH;

	vec_foreach(held, &reader->process->descriptors.held) {
		/* A file is listed once for each of its locks. */
		bool is_again = last && last->fd == held->fd;

		if (r == 0 && !is_again)
			r = count_twice(reader, counter, held->fd, &file);
		if (r < 0)
			break;
		held->description = number_of(counter, file.address);
		held->references = MIN(file.references, INT_MAX);
		held->openings = MIN(held->writes ? file.writers : file.readers, INT_MAX);
		held->never_read = file.never_read;
		held->never_written = file.never_written;
		held->uses = is_again ? last->uses : 1 + (int)(intptr_t)table_get_number(&calls, held->fd);
		if (held->kind == DESCRIPTOR_FILE) {
			held->uses += (int)(intptr_t)table_get_number(&mappings, held->inode);
			table_set_number(&reader->arena, &mappings, held->inode, NULL);
		}
		last = held;
	}
	keep_lowest_counts(&reader->arena, reader->process);
	return r;
}

const struct fact_reader reference_counts_fact_reader = {.read = read_counts};

struct recount {
	struct process *process;
	struct descriptor *held;
};

static void count_again(struct reference_counter *counter, const struct recount *recount)
{
	struct descriptor *held = recount->held;
	struct open_file_record file = {};
	int r = task_iterator_count_references(
		counter->iterator, process_live_thread(recount->process)->record, held->fd, &file);

	if (r == 0 && number_of(counter, file.address) == held->description)
		held->references = MIN(file.references, held->references);
	else if (r < 0 && r != -ESRCH)
		recount->process->descriptors.recount_fact = (struct fact){FACT_FAILED, -r};
}

/* A reader of /proc can outlast two counts in a row. Its reference would pass for a hidden holder's and hide
 * a hang, so such a count is believed only if it lasts. Each need names one open file. */
static void recount_files(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	cleanup(arena_free) struct arena arena = {};
	VEC(struct process *) processes = {};
	VEC(struct recount) recounts = {};
	struct table wanted = {};

	vec_foreach(need, needs)
		table_set_number(&arena, &wanted, need->which, &wanted);
	vec_foreach(need, needs) {
		struct process *process = snapshot_find_process(snapshot, need->pid);
		struct table taken = {};

		if (!process || process->descriptors.recount_fact.state)
			continue;
		process->descriptors.recount_fact.state = FACT_GONE;
		if (!collector->counter.iterator || !process_live_thread(process))
			continue;
		process->descriptors.recount_fact.state = FACT_KNOWN;
		vec_push(&arena, &processes, process);
		vec_foreach(held, &process->descriptors.held)
			if (table_get_number(&wanted, held->description) &&
			    !table_get_number(&taken, held->description)) {
				table_set_number(&arena, &taken, held->description, held);
				vec_push(&arena, &recounts, (struct recount){process, held});
			}
	}
	for (int i = 0; recounts.count && i < RECOUNTS && clock_now() < collector->deadline; i++) {
		clock_sleep(SPACING);
		vec_foreach(recount, &recounts)
			count_again(&collector->counter, recount);
	}
	vec_foreach(process, &processes)
		keep_lowest_counts(&arena, *process);
}

const struct fact_reader recount_fact_reader = {.sample = recount_files};
