/* Which contended locks a thread *mentions*: its registers or its stack point to the lock, or a function on
 * its stack names it. A lock's holder nearly always does, as it has to release the lock later. Only the
 * locks' addresses are kept. */
#include "base/clock.h"
#include "collect/fact_reader.h"

enum {
	MOST_LOCKS = 64,
	MOST_PAGES = 16,
	PAGE = 4096,
	SMALL_OBJECT = 64 /* such as a reference count and its payload */
};

struct sought_lock {
	uint64_t futex;
	uint64_t start;
	uint64_t variable; /* the start of the variable that it lies in, or 0 */
	bool is_found;
};

struct search {
	struct process_reader *reader;
	struct thread *thread;
	const struct table *asked; /* the futexes that analysis asks about, whatever their waits look like */
	struct sought_lock locks[MOST_LOCKS];
	size_t count;
};

static void add_lock(struct search *search, struct unwinder *unwinder, const struct wait *wait)
{
	const struct lock_words *words = process_find_lock(search->reader->process, wait->futex.address);
	uint64_t start = (words ? words->rwlock_address : 0) ?: wait->futex.address;

	if (wait->kind != WAIT_LOCK && (wait->kind != WAIT_IDLE || !words) &&
	    !table_get_number(search->asked, wait->futex.address))
		return;
	for (size_t i = 0; i < search->count; i++)
		if (search->locks[i].futex == wait->futex.address)
			return;
	search->locks[search->count++] = (struct sought_lock){
		wait->futex.address, start, .variable = unwinder_find_variable(unwinder, start)};
}

/* Whether the pointer may be to an object that has the lock in it. malloc keeps a block's size just before
 * it. */
static bool surrounds(struct search *search, const struct sought_lock *lock, uint64_t pointer)
{
	uint64_t distance = lock->start - pointer, size;

	if (distance >= PAGE)
		return false;
	if (lock->variable)
		return pointer >= lock->variable;
	return distance <= SMALL_OBJECT ||
	       (pointer % 16 == 0 &&
	        target_read(&search->reader->target, pointer - sizeof(size), &size, sizeof(size)) == 0 &&
	        size > distance && size < (uint64_t)MOST_PAGES * PAGE);
}

/* A pointer to one lock of an array is no mention of the locks after it. */
static void note_pointer(struct search *search, uint64_t pointer, bool may_surround)
{
	pointer &= ~search->reader->target.backend->arch->pointer_tag;
	for (size_t i = 0; i < search->count; i++)
		if (search->locks[i].start == pointer) {
			search->locks[i].is_found = true;
			may_surround = false;
		}
	for (size_t i = 0; may_surround && i < search->count; i++)
		search->locks[i].is_found |= surrounds(search, &search->locks[i], pointer);
}

static int search_stack(struct search *search)
{
	struct target *target = &search->reader->target;
	const struct task_record *record = search->thread->record;
	uint64_t address = record->registers[target->backend->arch->stack_pointer] & ~(uint64_t)7;
	const struct mapping *stack = mapping_find(&target->mappings, address);

	for (int i = 0; i < target->backend->arch->register_count; i++)
		if (record->registers_known & 1ULL << i)
			note_pointer(search, record->registers[i], true);
	for (int page = 0; stack && page < MOST_PAGES && address < stack->end; page++) {
		uint64_t words[PAGE / sizeof(uint64_t)];
		size_t size = PAGE - address % PAGE;
		int r = target_read(target, address, words, size);

		if (r < 0)
			return r == -EFAULT ? 0 : r;
		for (size_t i = 0; i < size / sizeof(*words); i++)
			note_pointer(search, words[i], true);
		address += size;
	}
	return 0;
}

/* The code may name the lock itself, or a variable that points to it. */
static int search_code(struct search *search, struct unwinder *unwinder)
{
	struct process_reader *reader = search->reader;
	address_vec variables = unwinder_list_variables(unwinder, &search->thread->stack, &reader->arena);

	vec_foreach(variable, &variables) {
		uint64_t value;
		int r = target_read(&reader->target, *variable, &value, sizeof(value));

		if (r < 0 && r != -EFAULT)
			return r;
		note_pointer(search, *variable, false);
		if (r == 0)
			note_pointer(search, value, true);
	}
	return 0;
}

static int read_mentions(struct process_reader *reader, struct thread *holder, const struct table *asked)
{
	struct search search = {.reader = reader, .thread = holder, .asked = asked};
	struct unwinder *unwinder;
	int r = search.thread->record->registers_known ? process_reader_unwinder(reader, &unwinder) : -ESRCH;

	if (r < 0)
		return r;
	vec_foreach(thread, &reader->process->threads)
		if (search.count < MOST_LOCKS && wait_is_on_futex(&thread->wait))
			add_lock(&search, unwinder, &thread->wait);
	/* With more locks than that, one that is not listed would seem not to be mentioned. */
	if (search.count == MOST_LOCKS)
		return -ESRCH;
	r = search_stack(&search) ?: search_code(&search, unwinder);
	for (size_t i = 0; r == 0 && i < search.count; i++)
		vec_push(&holder->arena, &holder->mentions,
		         (struct mention){search.locks[i].futex, search.locks[i].is_found});
	return r;
}

/* Those of the process's needs, which begin at `first`, and those that were read before: if a reading left
 * one out, analysis would ask again without end. */
static struct table asked_futexes(struct process_reader *reader, const need_vec *needs, size_t first)
{
	struct table asked = {};

	for (size_t i = first; i < needs->count && needs->items[i].pid == reader->process->pid; i++)
		table_set_number(&reader->arena, &asked, needs->items[i].which, reader);
	vec_foreach(thread, &reader->process->threads)
		vec_foreach(mention, &thread->mentions)
			table_set_number(&reader->arena, &asked, mention->futex, reader);
	return asked;
}

/* Unlike most facts, this one is read again on request, as another lock may have become contended since. */
static void read_all(struct collector *collector, struct snapshot *snapshot, const need_vec *needs)
{
	for (size_t i = 0; i < needs->count;) {
		struct process *process = snapshot_find_process(snapshot, needs->items[i].pid);
		cleanup(process_reader_close) struct process_reader reader =
			process_reader_open(collector, process);
		struct table asked = asked_futexes(&reader, needs, i), done = {};

		for (; i < needs->count && needs->items[i].pid == process->pid; i++) {
			struct thread *thread = process_find_thread(process, needs->items[i].tid);

			if (!thread || table_get_number(&done, thread->tid) ||
			    clock_now() >= collector->deadline)
				continue;
			table_set_number(&reader.arena, &done, thread->tid, thread);
			thread->mentions.count = 0;
			thread->mentions_fact =
				process_reader_note_result(&reader, read_mentions(&reader, thread, &asked));
		}
	}
}

const struct fact_reader mentions_fact_reader = {.sample = read_all};
