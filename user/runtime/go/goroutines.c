/* Lists a Go program's goroutines, with their frames. */
#include "runtime/go/goroutines.h"

#include "base/text.h"

#define LARGEST_ID ((uint64_t)1 << 53) /* that JSON keeps exactly */

enum {
	/* A goroutine's status. */
	RUNNABLE = 1,
	RUNNING = 2,
	IN_SYSTEM_CALL = 3,
	WAITING = 4,
	PREEMPTED = 9,
	BEING_SCANNED = 0x1000,

	INTERRUPTION_SIZE =
		16, /* what the runtime pushes to save the link register, when it interrupts a function */

	/* Of those that wait at one place, so many are searched for a mutex's holder. */
	MOST_SEARCHED_ALIKE = 2048,
	/* Of those that wait for a descriptor at one place. Each descriptor takes several reads of /proc. */
	MOST_FOLLOWED_ALIKE = 256
};

bool go_unwind(struct go *go, const struct goroutine *goroutine, go_frame_vec *frames)
{
	uint64_t sp = goroutine->sp, pc = goroutine->pc, link = goroutine->link;
	bool has_link_register = go->reading->arch->link_register >= 0;
	bool was_interrupted = false;

	for (frames->count = 0; sp && sp < goroutine->stack_high && frames->count < MOST_LANGUAGE_FRAMES;) {
		/* One that has not started yet is at its function's first instruction. */
		bool is_exact = was_interrupted ||
		                (!frames->count && goroutine->result.is_runnable && go_function_at(go, pc));
		const struct go_site *site = go_site_at(go, pc - !is_exact);

		if (!site || site->frame_size < 0)
			break;
		if (text_is(site->name, "runtime.goexit"))
			return true;
		vec_push(go->scratch, frames, (struct go_frame){site, sp});
		was_interrupted = text_in(site->name, "runtime.asyncPreempt", "runtime.sigpanic");
		/* A call pushes the return address, or else the function stores it at the bottom of its
		 * frame. */
		pc = !has_link_register ? memory_word(go->memory, sp + site->frame_size - sizeof(pc))
		     : site->frame_size ? memory_word(go->memory, sp)
		                        : link;
		sp += site->frame_size;
		link = 0;
		if (was_interrupted && has_link_register) {
			link = memory_word(go->memory, sp);
			sp += INTERRUPTION_SIZE;
		}
	}
	return false;
}

static struct stack keep_stack(struct go *go, const go_frame_vec *frames, bool complete)
{
	const struct frame *shown[MOST_LANGUAGE_FRAMES];
	size_t count = 0;

	vec_foreach(frame, frames)
		vec_foreach(inlined, &frame->site->frames)
			if (count < MOST_LANGUAGE_FRAMES)
				shown[count++] = *inlined;
	return reading_keep_stack(go->reading, shown, count, complete && count < MOST_LANGUAGE_FRAMES);
}

/* The compiler wraps the call of a `go` statement in a function of its own, which is all on that one line.
 * Before 1.22 its name is like that of any closure. */
static const char *name_of(const struct language_thread *goroutine, const char *start)
{
	const struct stack *stack = &goroutine->stack;
	const struct frame *last = stack->complete && stack->frames.count > 1
	                                   ? &stack->frames.items[stack->frames.count - 1]
	                                   : NULL;

	if (goroutine->role == THREAD_MAIN)
		return "main.main";
	if (last &&
	    (strstr(last->function, ".gowrap") ||
	     (goroutine->creator.frames.count && goroutine->creator.frames.items->line == last->line &&
	      last[-1].is_library == last->is_library)))
		return last[-1].function;
	return start;
}

static void describe(struct go *go, struct goroutine *goroutine, const go_frame_vec *frames, bool complete)
{
	const struct go_site *start =
		go_site_at(go, memory_word(go->memory, goroutine->address + go->at->g_startpc));
	const struct go_site *creator =
		go_site_at(go, memory_word(go->memory, goroutine->address + go->at->g_gopc) - 1);
	struct language_thread *result = &goroutine->result;
	const char *name = start ? start->name : NULL;

	result->stack = keep_stack(go, frames, complete);
	if (text_is(name, "runtime.main"))
		result->role = THREAD_MAIN;
	else if ((text_after(name, "runtime.") || text_after(name, "unique.")) &&
	         !stack_own_frame(&result->stack))
		result->role = THREAD_OF_RUNTIME;
	if (creator && result->role != THREAD_MAIN)
		result->creator = reading_keep_stack(go->reading, creator->frames.items, 1, true);
	result->name = name_of(result, name);
}

/* Returns false for one that has ended. */
static bool read_goroutine(struct go *go, uint64_t address, go_frame_vec *frames, struct goroutine *ret)
{
	const struct go_layout *at = go->at;
	struct memory *memory = go->memory;
	int status = memory_int(memory, address + at->g_status) & ~BEING_SCANNED;
	bool is_on_thread = status == RUNNING || status == IN_SYSTEM_CALL;
	uint64_t thread = is_on_thread ? memory_word(memory, address + at->g_m) : 0;
	const struct kernel_thread_view *view =
		reading_view(go->reading, memory_int(memory, thread + at->m_procid));

	if (!is_on_thread && status != WAITING && status != RUNNABLE && status != PREEMPTED)
		return false;
	*ret = (struct goroutine){address, .is_on_cpu = status == RUNNING};
	ret->sp = ret->is_on_cpu ? 0
	                         : memory_word(memory, address + (is_on_thread ? at->g_syscallsp : at->g_sp));
	ret->pc = memory_word(memory, address + (is_on_thread ? at->g_syscallpc : at->g_pc));
	ret->link = is_on_thread ? 0 : memory_word(memory, address + at->g_lr);
	ret->stack_high = memory_word(memory, address + at->g_stack_high);
	ret->result.tid = view ? view->tid : go->reading->next_id++;
	ret->result.goroutine = (int64_t)(memory_word(memory, address + at->g_goid) % LARGEST_ID);
	ret->result.count = 1;
	ret->result.is_runnable = !view && status != WAITING;
	describe(go, ret, frames, go_unwind(go, ret, frames));
	if (status == WAITING && ret->result.role != THREAD_OF_RUNTIME)
		go_find_wait(go, ret, frames);
	return true;
}

/* A slice is a pointer, a length and a capacity. The first goroutine is the main one. */
static uint64_t find_list(struct go *go, uint64_t *ret_count)
{
	for (const uint64_t *list = go->at->lists; list < go->at->lists + GO_LIST_CANDIDATES && *list;
	     list++) {
		uint64_t slice[3];

		memory_read(go->memory, *list, slice, sizeof(slice));
		*ret_count = slice[1];
		for (uint64_t i = 0; slice[1] <= slice[2] && i < MIN(slice[1], 4); i++)
			if (memory_word(go->memory,
			                memory_word(go->memory, slice[0] + 8 * i) + go->at->g_goid) == 1)
				return slice[0];
	}
	return 0;
}

/* Goroutines that were started at one place, and wait at one place for the same mutex or for none. */
struct crowd {
	size_t size;
	size_t last; /* the index of the last one that was kept, which stands for the rest too */
};

static struct crowd *crowd_of(struct go *go, struct table *crowds, const struct goroutine *goroutine)
{
	const struct language_thread *result = &goroutine->result;
	const uint64_t key[] = {
		(uintptr_t)result->stack.frames.items, (uintptr_t)result->creator.frames.items,
		result->wait.basis ? result->wait.address : goroutine->mutex, result->wait.times_out};
	struct crowd *crowd = table_get(crowds, key, sizeof(key));

	if (!crowd) {
		crowd = arena_new(go->scratch, struct crowd);
		table_set(go->scratch, crowds, key, sizeof(key), crowd);
	}
	return crowd;
}

static goroutine_vec read_all(struct go *go, uint64_t list, uint64_t count)
{
	struct table crowds = {};
	go_frame_vec frames = {};
	goroutine_vec all = {};
	struct goroutine next;

	for (uint64_t i = 0; i < MIN(count, MOST_GOROUTINES) && !memory_is_spent(go->memory); i++) {
		struct crowd *crowd =
			read_goroutine(go, memory_word(go->memory, list + 8 * i), &frames, &next)
				? crowd_of(go, &crowds, &next)
				: NULL;

		if (crowd && next.result.tid >= FIRST_GOROUTINE_ID && crowd->size++ >= MOST_SEARCHED_ALIKE &&
		    all.count) {
			all.items[crowd->last].result.count++;
		} else if (crowd && memory_spend(go->memory, 4 * sizeof(next))) {
			crowd->last = next.result.tid >= FIRST_GOROUTINE_ID ? all.count : crowd->last;
			vec_push(go->scratch, &all, next);
		}
	}
	return all;
}

/* One stands for its whole crowd, but for those that a wait leads to. */
static void keep_goroutines(struct go *go, const goroutine_vec *all)
{
	language_thread_vec *kept = &go->reading->result.threads;
	struct table holders = {}, crowds = {};

	vec_foreach(goroutine, all)
		vec_foreach(holder, &goroutine->result.wait.holders)
			table_set_number(go->scratch, &holders, *holder, goroutine);
	vec_foreach(goroutine, all) {
		const struct language_thread *result = &goroutine->result;
		enum language_wait_kind kind = result->wait.kind;
		bool is_on_descriptor =
			kind == ON_INPUT || kind == ON_OUTPUT || kind == ON_CLIENTS || kind == ON_CONNECTION;
		struct crowd *crowd = crowd_of(go, &crowds, goroutine);

		if (result->tid < FIRST_GOROUTINE_ID || table_get_number(&holders, result->tid)) {
			vec_push(go->reading->arena, kept, *result);
		} else if (result->role == THREAD_OF_RUNTIME) {
			continue;
		} else if (crowd->size++ < (is_on_descriptor ? MOST_FOLLOWED_ALIKE : 1)) {
			crowd->last = kept->count;
			vec_push(go->reading->arena, kept, *result);
		} else {
			kept->items[crowd->last].count += result->count;
			if (is_on_descriptor)
				go->reading->result.omission =
					"of the goroutines that wait for a descriptor at one place, only the "
					"first 256 are followed";
		}
	}
}

/* A thread that runs no goroutine is the scheduler's, unless C code has started it. */
static void add_other_threads(struct go *go, const goroutine_vec *all)
{
	struct reading *reading = go->reading;
	struct table busy = {};

	vec_foreach(goroutine, all)
		if (goroutine->result.tid < FIRST_GOROUTINE_ID)
			table_set_number(go->scratch, &busy, goroutine->result.tid, goroutine);
	for (const struct kernel_thread_view *view = reading->views;
	     view < reading->views + reading->view_count; view++)
		if (!table_get_number(&busy, view->tid))
			vec_push(reading->arena, &reading->result.threads,
			         (struct language_thread){view->tid, .role = THREAD_OF_RUNTIME});
}

void go_read_threads(struct reading *reading, const void *layout)
{
	struct go go = {reading, &reading->memory, &reading->memory.arena, .at = layout};
	uint64_t count = 0, list = find_list(&go, &count);
	goroutine_vec all;

	if (!list) {
		reading->result.omission = "its list of goroutines was not found";
		return;
	}
	reading->result.is_cut_short = count > MOST_GOROUTINES;
	all = read_all(&go, list, count);
	go_find_lock_holders(&go, &all);
	go_find_partners(&go, &all);
	keep_goroutines(&go, &all);
	add_other_threads(&go, &all);
}
