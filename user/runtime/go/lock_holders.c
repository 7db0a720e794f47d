/* Guesses who holds a mutex, which records no owner. A frame is a *candidate* if its function has called Lock
 * earlier in its source, and has not unlocked since. Which mutex that was shows, in falling order of trust,
 * in a deferred Unlock, in the function's code if the mutex is a global, or in a pointer that is still in the
 * frame. Optimised code can lose all three. */
#include "base/text.h"
#include "runtime/go/goroutines.h"

enum {
	LARGEST_FRAME = 4096,
	SPILLED_ARGUMENTS = 48, /* bytes above a frame, in its caller's */
	LARGEST_OWNER = 512,    /* how far into its struct a mutex is taken to lie */
	MOST_MUTEXES = 256
};

enum clue {
	CLUE_NONE,
	CLUE_ASKS_AGAIN, /* it holds a mutex in the very frame that asks for this one */
	CLUE_HOLDS_SOME, /* it holds a mutex, and could get at this one through further pointers */
	CLUE_FORGOT,     /* it holds a mutex that it never unlocks, and so has not kept the address */
	CLUE_POINTER,
	CLUE_EXACT
};

struct call {
	const struct go_site *site;
	uint64_t length;
	bool locks;
	bool is_for_reading;
	uint64_t global; /* the last variable that the code named before it */
};

/* What a function may hold at one place. */
struct holding {
	int exclusive, reading;
	bool unlocks_later;
	VEC(uint64_t) globals;
};

struct candidate {
	const struct goroutine *goroutine;
	const struct holding *holding;
	const uint64_t *words; /* of the frame */
	size_t word_count;
	bool defers;
	bool is_callers_frame; /* the one that asks for the awaited mutex */
};

typedef VEC(struct call) call_vec;

struct search {
	struct go *go;
	struct table calls;    /* by function */
	struct table holdings; /* by site */
	VEC(struct candidate) candidates;
	bool any_is_on_cpu;
};

/* The fast paths are mostly inlined, and each copy keeps a call of its slow path. */
static bool classify(const char *callee, struct call *call)
{
	const char *name = text_after(callee, "sync.") ?: text_after(callee, "internal/sync.");

	call->is_for_reading =
		text_in(name, "(*RWMutex).RLock", "(*RWMutex).RUnlock", "(*RWMutex).rUnlockSlow",
	                "runtime_SemacquireRWMutexR", "runtime_SemacquireMutex");
	call->locks = text_in(name, "(*Mutex).Lock", "(*Mutex).lockSlow", "(*RWMutex).Lock",
	                      "(*RWMutex).RLock", "runtime_SemacquireRWMutexR", "runtime_SemacquireMutex");
	return call->locks || call->is_for_reading ||
	       text_in(name, "(*Mutex).Unlock", "(*Mutex).unlockSlow", "(*RWMutex).Unlock");
}

static const call_vec *calls_of(struct search *search, struct code_range function)
{
	struct go *go = search->go;
	call_vec *calls = table_get_number(&search->calls, function.start);
	struct code_function code;
	uint64_t global = 0;

	if (calls)
		return calls;
	calls = arena_new(go->scratch, call_vec);
	table_set_number(go->scratch, &search->calls, function.start, calls);
	code = reading_decode(go->reading, function);
	vec_foreach(step, &code.steps) {
		struct call call = {.length = step->length, .global = global};

		if (step->effect == CODE_CALL && classify(go_function_at(go, step->target), &call) &&
		    (call.site = go_site_at(go, step->address)))
			vec_push(go->scratch, calls, call);
		/* arm64 needs a variable's address just to read it, as for the flag that chooses between
		 * atomic instructions. */
		if (step->effect == CODE_CALL ||
		    (step->effect & (CODE_READ | CODE_STORE) && step->target == global))
			global = 0;
		else if (step->effect == CODE_POINT && step->target)
			global = step->target;
	}
	return calls;
}

/* Compares two places in one function by their lines, from the outermost of their inlined frames. The
 * compiler orders the code itself as it likes. */
static int compare_places(const struct go_site *a, const struct go_site *b)
{
	for (size_t i = 1; i <= MIN(a->frames.count, b->frames.count); i++) {
		const struct frame *x = a->frames.items[a->frames.count - i],
				   *y = b->frames.items[b->frames.count - i];

		if (x->line != y->line && text_is(x->function, y->function))
			return compare_ints(&x->line, &y->line);
	}
	return 0;
}

/* Whether the call comes before the one that a frame is in, is that one, or comes after it. In a function
 * that is all on one line, only the order of the code is left. */
static int order_of(const struct call *call, const struct go_site *here)
{
	if (here->pc - call->site->pc < call->length)
		return 0;
	return compare_places(call->site, here) ?: call->site->pc < here->pc ? -1 : 1;
}

static int count_held(const call_vec *calls, const struct go_site *here, bool for_reading)
{
	const struct call *next = NULL;
	int locks = 0, unlocks = 0;

	vec_foreach(call, calls) {
		int order = order_of(call, here);

		if (call->is_for_reading != for_reading)
			continue;
		if (order < 0)
			*(call->locks ? &locks : &unlocks) += 1;
		else if (order > 0 && (!next || compare_places(call->site, next->site) < 0))
			next = call;
	}
	/* An earlier Unlock may be on a path that returns early. */
	return MAX(locks - unlocks, locks && next && !next->locks);
}

static const struct holding *holding_at(struct search *search, const struct go_site *site)
{
	struct arena *scratch = search->go->scratch;
	struct holding *holding = table_get_number(&search->holdings, (uintptr_t)site);
	const call_vec *calls;

	if (holding)
		return holding;
	holding = arena_new(scratch, struct holding);
	table_set_number(scratch, &search->holdings, (uintptr_t)site, holding);
	/* Those that implement the locks hold none of the program's, but for a Once. */
	if (text_after(site->name, "runtime.") || text_after(site->name, "internal/") ||
	    (text_after(site->name, "sync.") && !text_after(site->name, "sync.(*Once).")))
		return holding;
	calls = calls_of(search, site->function);
	if (!memory_spend(search->go->memory, 64 * (int64_t)calls->count))
		return holding;
	holding->exclusive = count_held(calls, site, false);
	holding->reading = count_held(calls, site, true);
	vec_foreach(call, calls) {
		holding->unlocks_later |= !call->locks && compare_places(call->site, site) >= 0;
		if (call->locks && call->global && order_of(call, site) < 0)
			vec_push(scratch, &holding->globals, call->global);
	}
	return holding;
}

static void add_candidates(struct search *search, const struct goroutine *goroutine, go_frame_vec *frames)
{
	struct go *go = search->go;
	bool has_released = text_is(goroutine->result.wait.type, "sync.Cond"), is_first = true;

	search->any_is_on_cpu |= goroutine->is_on_cpu;
	go_unwind(go, goroutine, frames);
	vec_foreach(frame, frames) {
		const struct holding *holding = holding_at(search, frame->site);
		size_t size = MIN(MIN((uint64_t)frame->site->frame_size, LARGEST_FRAME) + SPILLED_ARGUMENTS,
		                  goroutine->stack_high - frame->sp);
		bool is_callers_frame =
			is_first && !frame->site->frames.items[frame->site->frames.count - 1]->is_library;
		const uint64_t *words;

		is_first &= !is_callers_frame;
		if (!holding->exclusive && !holding->reading)
			continue;
		if (has_released) {
			has_released = false;
			continue;
		}
		words = memory_copy(go->memory, frame->sp, size);
		if (words)
			vec_push(go->scratch, &search->candidates,
			         (struct candidate){goroutine, holding, words, size / sizeof(*words),
			                            frame->site->defers, is_callers_frame});
	}
}

/* A deferred call is a closure in the frame: the address of a small function, and then its argument. */
static bool is_deferred_unlock(struct search *search, uint64_t word)
{
	const struct go_site *site = go_function_at(search->go, word) ? go_site_at(search->go, word) : NULL;

	vec_foreach(call, site ? calls_of(search, site->function) : &(call_vec){})
		if (!call->locks)
			return true;
	return false;
}

/* With CLUE_POINTER, also says how far before the mutex the nearest pointer leads. */
static enum clue clue_of(struct search *search, const struct candidate *candidate, uint64_t mutex, int held,
                         uint64_t *ret_distance)
{
	int known = (int)candidate->holding->globals.count;

	/* A reader's slow path names the semaphore. */
	vec_foreach(global, &candidate->holding->globals)
		if (*global == mutex || (candidate->holding->reading && *global == mutex + READER_SEMAPHORE))
			return CLUE_EXACT;
	*ret_distance = LARGEST_OWNER;
	for (size_t i = 0; i < candidate->word_count && memory_spend(search->go->memory, 1); i++) {
		uint64_t word = candidate->words[i];
		bool is_deferred =
			candidate->defers && i && is_deferred_unlock(search, candidate->words[i - 1]);

		if (is_deferred && word == mutex)
			return CLUE_EXACT;
		known += is_deferred;
		*ret_distance = MIN(*ret_distance, mutex - word);
	}
	if (known >= held)
		return CLUE_NONE;
	if (*ret_distance < LARGEST_OWNER)
		return CLUE_POINTER;
	return candidate->defers || candidate->holding->unlocks_later ? CLUE_HOLDS_SOME : CLUE_FORGOT;
}

/* A waiter has the address of the mutex that it asks for, so that is only a weak sign that it holds it too.
 */
static enum clue weigh(struct search *search, const struct candidate *candidate,
                       const struct goroutine *waiter, uint64_t *ret_distance)
{
	int held = waiter->wants == GO_DRAINING ? candidate->holding->reading : candidate->holding->exclusive;
	enum clue clue = held ? clue_of(search, candidate, waiter->mutex, held, ret_distance) : CLUE_NONE;

	if (clue == CLUE_EXACT || candidate->goroutine->mutex != waiter->mutex)
		return clue;
	if (clue != CLUE_POINTER)
		return CLUE_NONE;
	return candidate->is_callers_frame ? CLUE_ASKS_AGAIN : CLUE_HOLDS_SOME;
}

static void find_holders(struct search *search, const goroutine_vec *all, const struct goroutine *waiter,
                         struct language_wait *wait)
{
	struct reading *reading = search->go->reading;
	struct language_wait by_clue[CLUE_EXACT + 1] = {};
	uint64_t nearest = LARGEST_OWNER, distance = 0;

	/* A writer that waits for the readers already keeps out new ones, and other writers. */
	vec_foreach(other, all)
		if (other->mutex == waiter->mutex && other->wants == GO_DRAINING &&
		    waiter->wants != GO_DRAINING)
			return reading_add_holder(reading, wait, HOLDER_GUESSED, other->result.tid);
	vec_foreach(candidate, &search->candidates) {
		enum clue clue = weigh(search, candidate, waiter, &distance);

		/* Small objects of one size lie side by side, so only the nearest pointer counts. */
		if (clue == CLUE_POINTER && distance < nearest) {
			by_clue[clue] = (struct language_wait){};
			nearest = distance;
		}
		if (clue && (clue != CLUE_POINTER || distance == nearest))
			reading_add_holder(reading, &by_clue[clue], HOLDER_GUESSED,
			                   candidate->goroutine->result.tid);
	}
	/* Whoever is on a CPU cannot be read, and is likelier than one of whom so little is known. */
	for (int clue = CLUE_EXACT;
	     !wait->basis && clue >= (search->any_is_on_cpu ? CLUE_POINTER : CLUE_ASKS_AGAIN); clue--)
		*wait = by_clue[clue];
}

void go_find_lock_holders(struct go *go, goroutine_vec *goroutines)
{
	struct search search = {.go = go};
	struct table found = {};
	go_frame_vec frames = {};
	bool has_candidates = false;

	vec_foreach(waiter, goroutines) {
		const uint64_t key[] = {waiter->mutex, waiter->wants};
		struct language_wait *wait = waiter->wants ? table_get(&found, key, sizeof(key)) : NULL;

		if (!waiter->wants)
			continue;
		if (!wait && found.count >= MOST_MUTEXES) {
			go->reading->result.omission = "holders are sought only for the first 256 awaited "
						       "mutexes, so a cycle among the rest would be missed";
			continue;
		}
		for (size_t i = 0; !has_candidates && i < goroutines->count; i++)
			add_candidates(&search, &goroutines->items[i], &frames);
		has_candidates = true;
		if (!wait) {
			wait = arena_new(go->scratch, struct language_wait);
			table_set(go->scratch, &found, key, sizeof(key), wait);
			find_holders(&search, goroutines, waiter, wait);
		}
		waiter->result.wait.basis = wait->basis;
		waiter->result.wait.holders = wait->holders;
	}
}
