/* Lists a Go program's goroutines, with their frames. */
#include "runtime/go/goroutines.h"

#include "base/text.h"

enum {
	/* A goroutine's status. */
	RUNNABLE = 1,
	RUNNING = 2,
	IN_SYSTEM_CALL = 3,
	WAITING = 4,
	PREEMPTED = 9,
	BEING_SCANNED = 0x1000,

	/* Of those that wait for a descriptor at one place. Each descriptor takes several reads of /proc. */
	MOST_FOLLOWED_ALIKE = 256
};

bool go_unwind(struct go *go, const struct goroutine *goroutine, go_frame_vec *frames)
{
	uint64_t sp = goroutine->sp, pc = goroutine->pc;
	bool was_interrupted = false;

	for (frames->count = 0; sp && sp < goroutine->stack_high && frames->count < MOST_LANGUAGE_FRAMES;) {
		/* One that has not started yet is at its function's first instruction. */
		bool is_exact = was_interrupted ||
		                (!frames->count && goroutine->result.is_runnable && go_function_at(go, pc));
		const struct go_site *site = go_site_at(go, pc - !is_exact);

		if (!site || !site->frame_size)
			break;
		if (text_is(site->name, "runtime.goexit"))
			return true;
		vec_push(go->scratch, frames, (struct go_frame){site, sp});
		was_interrupted = text_is(site->name, "runtime.asyncPreempt");
		sp += site->frame_size;
		pc = memory_word(go->memory, sp - sizeof(pc));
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

static void read_goroutine(struct go *go, uint64_t address, goroutine_vec *all, go_frame_vec *frames)
{
	const struct go_layout *at = go->at;
	struct memory *memory = go->memory;
	int status = memory_int(memory, address + at->g_status) & ~BEING_SCANNED;
	bool is_on_thread = status == RUNNING || status == IN_SYSTEM_CALL;
	const struct kernel_thread_view *view =
		is_on_thread ? reading_view(go->reading,
	                                    memory_int(memory,
	                                               memory_word(memory, address + at->g_m) + at->m_procid))
			     : NULL;
	struct goroutine *goroutine;

	if ((!is_on_thread && status != WAITING && status != RUNNABLE && status != PREEMPTED) ||
	    !memory_spend(memory, 2 * sizeof(*goroutine)))
		return;
	goroutine = vec_push(
		go->scratch, all,
		(struct goroutine){
			address, memory_word(memory, address + (is_on_thread ? at->g_syscallsp : at->g_sp)),
			memory_word(memory, address + (is_on_thread ? at->g_syscallpc : at->g_pc)),
			memory_word(memory, address + at->g_stack_high), .is_on_cpu = status == RUNNING});
	goroutine->result = (struct language_thread){
		view ? view->tid : go->reading->next_id++,
		.goroutine = (int64_t)(memory_word(memory, address + at->g_goid) % ((uint64_t)1 << 53)),
		.is_runnable = !view && status != WAITING};
	goroutine->sp = goroutine->is_on_cpu ? 0 : goroutine->sp;
	describe(go, goroutine, frames, go_unwind(go, goroutine, frames));
	if (status == WAITING && goroutine->result.role != THREAD_OF_RUNTIME)
		go_find_wait(go, goroutine, frames);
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

struct crowd {
	size_t index; /* of the last one that was kept */
	size_t count;
};

/* Thousands can wait at one place. One stands for them all, unless a wait leads to it. */
static void keep_goroutines(struct go *go, const goroutine_vec *all)
{
	language_thread_vec *kept = &go->reading->result.threads;
	struct table holders = {}, crowds = {};

	vec_foreach(goroutine, all)
		vec_foreach(holder, &goroutine->result.wait.holders)
			table_set_number(go->scratch, &holders, *holder, goroutine);
	vec_foreach(goroutine, all) {
		const struct language_thread *result = &goroutine->result;
		const struct language_wait *wait = &result->wait;
		bool is_on_descriptor = wait->kind == ON_INPUT || wait->kind == ON_OUTPUT ||
		                        wait->kind == ON_CLIENTS || wait->kind == ON_CONNECTION;
		const uint64_t key[] = {(uintptr_t)result->stack.frames.items,
		                        (uintptr_t)result->creator.frames.items,
		                        wait->basis ? wait->address : goroutine->mutex, wait->times_out};
		struct crowd *crowd = table_get(&crowds, key, sizeof(key));

		if (result->tid < FIRST_GOROUTINE_ID || table_get_number(&holders, result->tid)) {
			vec_push(go->reading->arena, kept, *result);
			continue;
		}
		if (result->role == THREAD_OF_RUNTIME)
			continue;
		if (!crowd) {
			crowd = arena_new(go->scratch, struct crowd);
			table_set(go->scratch, &crowds, key, sizeof(key), crowd);
		}
		if (crowd->count++ < (is_on_descriptor ? MOST_FOLLOWED_ALIKE : 1)) {
			crowd->index = kept->count;
			vec_push(go->reading->arena, kept, *result);
			continue;
		}
		kept->items[crowd->index].count = MAX(kept->items[crowd->index].count, 1) + 1;
		if (is_on_descriptor)
			go->reading->result.omission = "of the goroutines that wait for a descriptor at one "
						       "place, only the first 256 are followed";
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
	go_frame_vec frames = {};
	goroutine_vec all = {};

	if (!list) {
		reading->result.omission = "its list of goroutines was not found";
		return;
	}
	reading->result.is_cut_short = count > MOST_GOROUTINES;
	for (uint64_t i = 0; i < MIN(count, MOST_GOROUTINES) && !memory_is_spent(go.memory); i++)
		read_goroutine(&go, memory_word(go.memory, list + 8 * i), &all, &frames);
	go_find_lock_holders(&go, &all);
	go_find_partners(&go, &all);
	keep_goroutines(&go, &all);
	add_other_threads(&go, &all);
}
