/* A language's conditions, queues, channels and event loops. Nothing says who is to signal one, and workers
 * wait on them all day. So the answer rests on what the program's other threads can still do. */
#include "analyze/waits/language_wait.h"
#include "analyze/why/language_step.h"
#include "base/text.h"

enum {
	FRAMES_OF_TASK = 4
};

/* What the program's threads do, leaving out those of the runtime. */
struct company {
	int listeners; /* they run, or wait for a lock or for something from outside */
	int tickers;   /* they wake at a timeout */
	bool main_joins;
};

static void join_company(struct company *company, const struct language_thread *known,
                         const struct wait *wait)
{
	enum language_wait_kind kind = known ? known->wait.kind : ON_SYSTEM_CALL;
	bool sleeps = wait->kind == WAIT_SLEEP || (wait->kind == WAIT_SIGNAL && wait_will_time_out(wait));

	company->main_joins |= known && known->role == THREAD_MAIN && kind == ON_THREAD_END;
	if (kind == ON_LOCK || kind == ON_PROCESS_END || (known && known->wait.shared_id) ||
	    (!sleeps && (!wait_is_on_futex(wait) || (known && kind == ON_SYSTEM_CALL))))
		company->listeners++;
	else if (wait_will_time_out(wait))
		company->tickers++;
}

static const struct company *company_of(struct inquiry *inquiry, const struct process *process)
{
	struct company *company = table_get_number(&inquiry->language_companies, process->pid);

	if (company)
		return company;
	company = arena_new(inquiry->arena, struct company);
	table_set_number(inquiry->arena, &inquiry->language_companies, process->pid, company);
	foreach_thread_or_goroutine(thread, process)
		if (thread->state != THREAD_DEAD && !thread_is_of_runtime(process, thread))
			join_company(company, process_language_thread(process, thread),
			             wait_at_first_look(thread));
	return company;
}

struct spot language_condition_spot(struct inquiry *inquiry, const struct language_wait *wait)
{
	const char *name = wait->type ? language_wait_object(inquiry->arena, wait) : "a condition";
	bool is_channel =
		wait->kind == ON_CHANNEL || wait->kind == ON_NOBODY || text_after(wait->type, "chan ");

	if (wait->address)
		name = arena_printf(inquiry->arena, "%s at 0x%" PRIx64, name, wait->address);
	return (struct spot){.name = name, .type = is_channel ? NODE_CHANNEL : NODE_CONDITION};
}

const char *language_condition_phrase(const struct language_wait *wait)
{
	return wait->kind == ON_ROOM
	               ? text_after(wait->type, "chan ") ? "waits to send on %s" : "waits for room in %s"
	       : wait->kind == ON_FUTURE ? "waits for %s"
	                                 : "waits on %s";
}

/* Workers on different queues of one type are alike, so the goal has no address. */
static void idle_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const char *goal =
		wait->kind == ON_NOBODY    ? "nothing, in an empty select"
		: !wait->type              ? "work from another thread"
		: wait->kind == ON_CHANNEL ? arena_printf(inquiry->arena, "a message on %s", wait->type)
		: wait->kind == ON_WORK    ? arena_printf(inquiry->arena, "work from %s", wait->type)
					   : arena_printf(inquiry->arena, "a signal on %s", wait->type);

	trail_idle(inquiry, trail, goal);
	if (wait->type)
		trail->end.spot = language_condition_spot(inquiry, wait);
}

static const char *fix_of(const struct language_wait *wait)
{
	if (wait->kind == ON_NOBODY)
		return "make the channel before it is used";
	if (wait->kind == ON_ROOM)
		return "keep the consumer running for as long as anything is sent, on errors too, or let the "
		       "sender give up";
	if (wait->kind == ON_WORK || wait->kind == ON_CHANNEL)
		return "send a result or an end mark on every path, errors too; and shut a pool down before "
		       "waiting for its threads";
	return "signal or complete it on every path, errors too, and give the wait a timeout";
}

static void unanswered_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait,
                            enum weight weight, const char *note)
{
	struct spot spot = language_condition_spot(inquiry, wait);

	trail_hop(inquiry, trail, language_condition_phrase(wait), spot)->guessed = note;
	trail_end(inquiry, trail, CAUSE_NO_WAKER, weight,
	          arena_printf(inquiry->arena, "%s%s, which %s", wait->kind == ON_ROOM ? "room in " : "",
	                       spot.name,
	                       wait->kind == ON_NOBODY ? "is never ready"
	                       : note                  ? "nothing in sight is about to signal"
	                                               : "no thread is left to signal"));
	trail->end.fix = fix_of(wait);
	trail->end.note = note;
}

/* Go's timers and Java's shutdown hooks have no thread until they are due. */
static const char *doubt_of_silence(struct inquiry *inquiry, const struct trail *trail,
                                    const struct company *company)
{
	enum language language = trail->process->language.language;

	if (company->tickers)
		return "Its other threads only wait for each other, or wake at a timeout. One of them may "
		       "yet signal it.";
	if (language == LANGUAGE_GO)
		return "A timer or a finalizer may yet signal it.";
	if (language == LANGUAGE_PYTHON && process_awaits_signals(inquiry->analysis, trail->process))
		return "It catches signals, and a handler may yet signal it.";
	return trail->process->language_threads.omission ? "A thread that was not read may yet signal it."
	                                                 : NULL;
}

void language_condition_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const struct company *company = company_of(inquiry, trail->process);
	bool is_main = thread_is_main(trail->process, trail->thread),
	     is_alone = !company->listeners && !company->tickers;
	const char *doubt;

	if (wait->kind == ON_NOBODY && !text_ends(wait->type, "select"))
		return unanswered_step(inquiry, trail, wait, WEIGHT_NO_WAKER, NULL);
	if (is_main && sibling_step(inquiry, trail))
		return;
	if (wait->kind == ON_THREAD_END)
		return trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_QUIET,
		                 "the end of a thread that was not found");
	if (wait->shared_id && wait->kind == ON_CONDITION && (wait->times_out || trail->process->forked))
		return idle_step(inquiry, trail, wait);
	if (wait->shared_id)
		return unanswered_step(inquiry, trail, wait, WEIGHT_UNKNOWN,
		                       "It lies in shared memory, so another process may signal it.");
	if (!is_alone && (wait->kind == ON_ROOM || wait->kind == ON_FUTURE))
		return unanswered_step(inquiry, trail, wait, WEIGHT_QUIET,
		                       "Other threads can still run, so this may only be slow.");
	if (wait->times_out || wait->kind == ON_NOBODY ||
	    (is_main ? company->listeners
	             : !is_alone ||
	                       ((wait->kind == ON_WORK || wait->kind == ON_CHANNEL) && !company->main_joins)))
		return idle_step(inquiry, trail, wait);
	doubt = doubt_of_silence(inquiry, trail, company);
	unanswered_step(inquiry, trail, wait, doubt ? WEIGHT_UNKNOWN : WEIGHT_NO_WAKER, doubt);
}

static const char *place_of_task(struct arena *arena, const struct stack *task)
{
	string_vec parts = {};

	vec_foreach(frame, &task->frames)
		if (parts.count < FRAMES_OF_TASK)
			vec_push(arena, &parts,
			         arena_printf(arena, "%s (%s:%d)", frame_name(arena, frame),
			                      frame_file_name(frame) ?: "?", frame->line));
	return parts.count ? arena_printf(arena, "; its main task is suspended in %s",
	                                  text_join(arena, &parts, " < "))
	                   : "";
}

/* Every loop polls one socket of its own, through which other threads and signal handlers wake it. */
bool language_event_loop_step(struct inquiry *inquiry, struct trail *trail, const struct language_wait *wait)
{
	const struct company *company = company_of(inquiry, trail->process);
	struct spot spot = {.name = "its asyncio loop", .type = NODE_CONDITION};
	const char *doubt;

	if (!analysis_has_awaited(inquiry->analysis, trail->process, trail->thread) ||
	    trail->thread->awaited.count != 1 || company->listeners > 1 ||
	    process_awaits_signals(inquiry->analysis, trail->process) ||
	    (company->tickers && !thread_is_main(trail->process, trail->thread)))
		return false;
	doubt = doubt_of_silence(inquiry, trail, company);
	trail_hop(inquiry, trail, "waits in %s, which has no timer, connection or callback left", spot)
		->guessed = doubt;
	trail_end(inquiry, trail, CAUSE_NO_WAKER, doubt ? WEIGHT_UNKNOWN : WEIGHT_NO_WAKER,
	          arena_printf(inquiry->arena,
	                       "an event of its asyncio loop, which nothing is left to wake%s",
	                       place_of_task(inquiry->arena, &wait->task)));
	trail->end.fix = "every task awaits a future, lock or queue that no other will complete: complete it "
			 "on every path, errors too, or use asyncio.wait_for()";
	trail->end.note = doubt;
	return true;
}
