/* What a parked goroutine waits for. The names of its innermost frames say which kind of thing that is. The
 * thing itself must point back to the goroutine, as the futex of a thread would confirm it. */
#include "base/text.h"
#include "runtime/go/goroutines.h"

enum {
	NEAREST_FRAMES = 4,
	LARGEST_FRAME = 512,
	ARGUMENTS = 24, /* bytes above a frame; on arm64 the first word there is the return address of its
	                   caller */
	MOST_CASES = 64,

	/* A `pollDesc` often has no descriptor of its type. It has a link and the file descriptor; soon after
	 * them the reader and the writer; two words; for each direction a counter, a timer and a deadline;
	 * and last its own address, which confirms all that. */
	POLL_FD = 8,
	POLL_FIRST_READER = 24,
	POLL_LAST_READER = 32,
	READER_TO_COUNTER = 32
};

typedef bool (*recogniser)(struct go *go, struct goroutine *goroutine, uint64_t address);

/* Tries each word in the frame of this function of the runtime, and the arguments just above it. */
static bool find_in_frame(struct go *go, struct goroutine *goroutine, const go_frame_vec *frames,
                          const char *function, recogniser recognise)
{
	for (size_t i = 0; i < MIN(frames->count, NEAREST_FRAMES); i++) {
		const struct go_frame *frame = &frames->items[i];
		uint64_t size = text_is(frame->site->name, function)
		                        ? MIN(frame->site->frame_size, LARGEST_FRAME) + ARGUMENTS
		                        : 0;

		for (uint64_t offset = 0; offset < size; offset += 8) {
			uint64_t word = memory_word(go->memory, frame->sp + offset);
			bool is_on_stack = word - goroutine->sp < goroutine->stack_high - goroutine->sp;

			if (word && word % 8 == 0 && !is_on_stack && recognise(go, goroutine, word))
				return true;
		}
	}
	return false;
}

/* A `sudog` is a goroutine's place in a queue. */
static bool take_semaphore(struct go *go, struct goroutine *goroutine, uint64_t sudog)
{
	if (memory_word(go->memory, sudog + go->at->sudog_g) != goroutine->address)
		return false;
	goroutine->result.wait.address = memory_word(go->memory, sudog + go->at->sudog_elem);
	goroutine->result.wait.instance = sudog;
	return goroutine->result.wait.address;
}

/* A waiter for a mutex notes when it began, to tell whether it starves. Any other time in that frame is left
 * over from earlier, so the latest counts. A word that is an address is not taken for a time. */
static nsec_t start_of_wait(struct go *go, const go_frame_vec *frames)
{
	nsec_t latest = 0;

	for (size_t i = 0; i < MIN(frames->count, NEAREST_FRAMES + 1); i++) {
		const struct go_frame *frame = &frames->items[i];
		uint64_t size = text_ends(frame->site->name, "sync.(*Mutex).lockSlow")
		                        ? MIN(frame->site->frame_size, LARGEST_FRAME)
		                        : 0;

		for (uint64_t offset = 0; offset < size; offset += 8) {
			nsec_t word = (nsec_t)memory_word(go->memory, frame->sp + offset);

			if (word > MAX(latest, SECOND) && word <= go->reading->now &&
			    !memory_read(go->memory, word, &(char){0}, 1))
				latest = word;
		}
	}
	return latest;
}

static void semaphore_wait(struct goroutine *goroutine)
{
	struct language_wait *wait = &goroutine->result.wait;
	uint64_t offset = MUTEX_SEMAPHORE;

	wait->kind = ON_LOCK;
	wait->anyone_may_end = true;
	wait->type = "sync.RWMutex";
	if (reading_is_in(&goroutine->result, "sync.(*Mutex).lockSlow")) {
		goroutine->wants = GO_EXCLUSIVE;
		wait->type = reading_is_in(&goroutine->result, "sync.(*RWMutex).Lock")  ? wait->type
		             : reading_is_in(&goroutine->result, "sync.(*Once).doSlow") ? "sync.Once"
		                                                                        : "sync.Mutex";
	} else if (reading_is_in(&goroutine->result, "sync.(*RWMutex).RLock")) {
		goroutine->wants = GO_READING;
		offset = READER_SEMAPHORE;
		wait->type = "the read lock of sync.RWMutex";
	} else if (reading_is_in(&goroutine->result, "sync.(*RWMutex).Lock")) {
		goroutine->wants = GO_DRAINING;
		offset = WRITER_SEMAPHORE;
		wait->type = "the readers of sync.RWMutex";
	} else {
		wait->kind = ON_CONDITION;
		wait->type = reading_is_in(&goroutine->result, "sync.(*WaitGroup).Wait") ? "sync.WaitGroup"
		                                                                         : "a semaphore";
		return;
	}
	goroutine->mutex = wait->address - offset;
	/* The three waits of an RWMutex have different holders, so each keeps an address of its own. */
	wait->address = goroutine->wants == GO_EXCLUSIVE ? goroutine->mutex : wait->address;
}

static bool take_descriptor(struct go *go, struct goroutine *goroutine, uint64_t poll)
{
	struct language_wait *wait = &goroutine->result.wait;
	uint64_t direction = 16 + go->at->timer_size;

	for (uint64_t reader = poll + POLL_FIRST_READER; reader <= poll + POLL_LAST_READER; reader += 8) {
		uint64_t counter = reader + READER_TO_COUNTER;
		bool writes = memory_word(go->memory, reader + 8) == goroutine->address;

		if ((!writes && memory_word(go->memory, reader) != goroutine->address) ||
		    memory_word(go->memory, counter + 2 * direction) != poll)
			continue;
		wait->kind = reading_is_in(&goroutine->result, "(*FD).Accept")       ? ON_CLIENTS
		             : reading_is_in(&goroutine->result, "(*netFD).connect") ? ON_CONNECTION
		             : writes                                                ? ON_OUTPUT
		                                                                     : ON_INPUT;
		wait->number = MAX(memory_int(go->memory, poll + POLL_FD), 0);
		wait->times_out = memory_word(go->memory, counter + (1 + writes) * direction - 8);
		return true;
	}
	return false;
}

static const char *channel_type(struct go *go, uint64_t element)
{
	char *name = table_get_number(&go->channel_types, element);

	if (name || !memory_spend(go->memory, LONGEST_TEXT))
		return name;
	name = arena_printf(go->reading->arena, "chan %s", go_type_name(go->memory, go->at, element));
	table_set_number(go->scratch, &go->channel_types, element, name);
	return name;
}

/* A timer's channel carries a time.Time, in every version. */
static void channel_wait(struct go *go, struct goroutine *goroutine, bool sends)
{
	struct language_wait *wait = &goroutine->result.wait;
	uint64_t sudog = memory_word(go->memory, goroutine->address + go->at->g_waiting);
	const char *element = NULL;
	int cases = 0;

	for (; cases < MOST_CASES && memory_word(go->memory, sudog + go->at->sudog_g) == goroutine->address;
	     cases++, sudog = memory_word(go->memory, sudog + go->at->sudog_waitlink)) {
		uint64_t channel = memory_word(go->memory, sudog + go->at->sudog_c);

		element = channel_type(go, memory_word(go->memory, channel + go->at->chan_elemtype));
		wait->times_out |= text_is(element, "chan time.Time");
		wait->address = channel;
	}
	wait->kind = !cases                          ? ON_NOBODY
	             : sends                         ? ON_ROOM
	             : cases == 1 && wait->times_out ? ON_TIMER
	                                             : ON_CHANNEL;
	wait->type = !cases ? "a nil channel" : element;
	if (cases > 1) {
		wait->type = "the channels of a select";
		wait->address = 0;
	}
}

void go_find_wait(struct go *go, struct goroutine *goroutine, const go_frame_vec *frames)
{
	struct language_wait *wait = &goroutine->result.wait;
	const char *parker = frames->count > 1 ? frames->items[1].site->name : NULL;
	nsec_t since = (nsec_t)memory_word(go->memory, goroutine->address + go->at->g_waitsince);

	if (text_is(parker, "runtime.goparkunlock") && frames->count > 2)
		parker = frames->items[2].site->name;
	wait->since = MAX(since, 0);
	if (text_in(parker, "runtime.chanrecv", "runtime.chansend", "runtime.selectgo")) {
		channel_wait(go, goroutine, text_is(parker, "runtime.chansend"));
	} else if (text_is(parker, "runtime.block")) {
		wait->kind = ON_NOBODY;
		wait->type = "an empty select";
	} else if (text_is(parker, "time.Sleep")) {
		wait->kind = ON_TIMER;
		wait->times_out = true;
	} else if (find_in_frame(go, goroutine, frames, "runtime.semacquire1", take_semaphore)) {
		semaphore_wait(goroutine);
		wait->since = start_of_wait(go, frames) ?: wait->since;
	} else if (reading_is_in(&goroutine->result, "sync.(*Cond).Wait")) {
		wait->kind = ON_CONDITION;
		wait->type = "sync.Cond";
	} else if (!find_in_frame(go, goroutine, frames, "runtime.netpollblock", take_descriptor) &&
	           !find_in_frame(go, goroutine, frames, "internal/poll.runtime_pollWait", take_descriptor)) {
		/* It waits for the runtime, as during a collection, or has just moved on. */
		goroutine->result.is_runnable = true;
	}
}
