#include "output/format/prose.h"

#include "base/duration.h"
#include "base/text.h"
#include "model/mapping.h"

enum {
	MOST_FRAMES = 24,
	BRIEF_FRAMES = 8
};

const char *prose_label(struct arena *arena, const struct finding *finding)
{
	return arena_printf(arena, "%s (%s%s)", finding_kinds[finding->kind].label,
	                    certainty_names[finding->certainty], finding->accepted ? ", accepted" : "");
}

static const char *without_full_stop(struct arena *arena, const char *sentence)
{
	return arena_strndup(arena, sentence, strlen(sentence) - text_ends(sentence, "."));
}

static const char *age(struct arena *arena, const struct finding *finding, const struct origin *origin)
{
	return arena_printf(arena, "%s%s", finding->since_is_lower_bound ? "at least " : "",
	                    duration_format(arena, origin->now - finding->since));
}

static const char *ending(struct arena *arena, const struct finding *finding, const struct origin *origin)
{
	if (finding->ends == ENDS_NEVER)
		return "no timeout will end it";
	if (finding->ends == ENDS_UNKNOWN)
		return "it is not known whether anything will end it";
	if (finding->ends_at <= origin->now)
		return "a timeout is due to end it now";
	return arena_printf(arena, "a timeout will end it in %s",
	                    duration_format(arena, finding->ends_at - origin->now));
}

const char *prose_outlook(struct arena *arena, const struct finding *finding, const struct origin *origin)
{
	enum finding_timing timing = finding_kinds[finding->kind].timing;

	/* A risk has no age or end, since nothing is waiting yet. */
	if (finding->certainty == CERTAINTY_RISK || timing == NO_TIMES)
		return "";
	if (timing == AGE_ONLY)
		return arena_printf(arena, "for %s", age(arena, finding, origin));
	if (finding->since_is_lower_bound && origin->now - finding->since < 100 * MSEC)
		return ending(arena, finding, origin);
	return arena_printf(arena, "for %s, and %s", age(arena, finding, origin),
	                    ending(arena, finding, origin));
}

const char *prose_verdict(struct arena *arena, const struct finding *finding, const struct origin *origin)
{
	const char *outlook = prose_outlook(arena, finding, origin);

	return arena_printf(arena, "%s%s%s", without_full_stop(arena, finding->summary), *outlook ? ": " : "",
	                    outlook);
}

const char *prose_answer_label(struct arena *arena, const struct answer *answer)
{
	return arena_printf(arena, "%s (cause: %s)", answer_state_names[answer->state],
	                    cause_type_names[answer->cause]);
}

const char *prose_answer(struct arena *arena, const struct answer *answer)
{
	const char *summary = without_full_stop(arena, answer->summary);

	if (answer->count <= 1)
		return summary;
	return arena_printf(arena, "%s (%s threads alike)", summary, prose_number(arena, answer->count));
}

const char *prose_resolution(struct arena *arena, const struct record *record)
{
	return arena_printf(arena, "%s %s after %s: %s", finding_kind_names[record->finding->kind],
	                    record->finding->id, age(arena, record->finding, record->origin),
	                    record->finding->summary);
}

const char *prose_place(struct arena *arena, const char *file, int line)
{
	if (!file)
		return "";
	return line ? arena_printf(arena, " (%s:%d)", file, line) : arena_printf(arena, " (%s)", file);
}

const char *prose_wait(struct arena *arena, const struct link *link)
{
	bool place_is_told = link->file && strstr(link->why, link->file);
	const char *alike = "";

	if (link->from.count > 1)
		alike = arena_printf(arena, " (%s alike)", prose_number(arena, link->from.count));
	return arena_printf(arena, "%s%s%s%s", link->why,
	                    place_is_told ? "" : prose_place(arena, link->file, link->line), alike,
	                    link->guessed ? " [a guess]" : "");
}

const char *prose_unblock(struct arena *arena, const char *command, const char *effect)
{
	if (!effect || !*effect)
		return command;
	return arena_printf(arena, "%s%s# %s", command, *command ? "  " : "", effect);
}

const char *prose_event_offset(struct arena *arena, const struct finding *finding, const struct event *event)
{
	nsec_t offset = event->time - finding->timeline.items[0].time;

	if (offset >= MINUTE)
		return arena_printf(arena, "+%s", duration_format(arena, offset));
	return arena_printf(arena, "%+.6fs", (double)offset / SECOND);
}

const char *prose_number(struct arena *arena, int64_t number)
{
	const char *groups = "";

	for (; number >= 1000; number /= 1000)
		groups = arena_printf(arena, ",%03d%s", (int)(number % 1000), groups);
	return arena_printf(arena, "%" PRId64 "%s", number, groups);
}

const char *prose_probes(struct arena *arena, const string_vec *probes)
{
	return probes->count ? text_join(arena, probes, "; ") : "without probes";
}

const char *prose_gap_label(const struct gap *gap)
{
	if (gap->reason == GAP_OUTPUT_LOST)
		return "OUTPUT LOST";
	if (gap->accepted)
		return "NOT SEEN (accepted)";
	return gap->blind ? "NOT SEEN" : "LESS DETAIL";
}

const char *prose_gap(struct arena *arena, const struct gap *gap)
{
	return arena_printf(arena, "%s: %s%s", gap->subject ?: gap_reason_names[gap->reason],
	                    gap->detail ?: "could not be examined",
	                    gap->count ? arena_printf(arena, " (%s)", prose_number(arena, gap->count)) : "");
}

static void add_count(struct arena *arena, string_vec *parts, int64_t count, const char *one,
                      const char *many)
{
	if (count)
		vec_push(arena, parts,
		         arena_printf(arena, "%s %s", prose_number(arena, count), count == 1 ? one : many));
}

/* Most hangs are no finding, so none of these may read as "all is well". */
static const char *no_finding(const struct tally *tally)
{
	if (tally->asked)
		return tally->complete ? "" : "INCOMPLETE: the cause could lie in what was not seen. ";
	if (!tally->complete)
		return "INCOMPLETE: no finding in what could be seen, but a hang could hide in the rest. ";
	return text_is(tally->command, "audit") ? "No risk found. " : "No deadlock or stall found. ";
}

static const char *pointer_to_why(struct arena *arena, const struct tally *tally)
{
	const char *why = tally->is_of_core ? "`hangsnoop why --core FILE`" : "`hangsnoop why PID`";

	if (tally->asked || tally_total(tally) || text_is(tally->command, "audit"))
		return "";
	if (!tally->unjudged)
		return arena_printf(arena, " If something hangs, %s says what it waits for.", why);
	if (tally->unjudged == 1)
		return arena_printf(arena, " 1 blocked thread was not judged: %s says what it waits for.",
		                    why);
	return arena_printf(arena, " %s blocked threads were not judged: %s says what they wait for.",
	                    prose_number(arena, tally->unjudged), why);
}

static const char *found(struct arena *arena, const struct tally *tally)
{
	string_vec parts = {};

	add_count(arena, &parts, tally->findings[CERTAINTY_PROVEN], "proven", "proven");
	add_count(arena, &parts, tally->findings[CERTAINTY_SUSPECTED], "suspected", "suspected");
	add_count(arena, &parts, tally->findings[CERTAINTY_RISK], "risk", "risks");
	if (!parts.count)
		return no_finding(tally);
	add_count(arena, &parts, tally->accepted, "of them accepted", "of them accepted");
	add_count(arena, &parts, tally->resolved, "resolved", "resolved");
	return arena_printf(arena, "Findings: %s. %s", text_join(arena, &parts, ", "),
	                    tally->complete ? "" : "INCOMPLETE: more could hide in what was not seen. ");
}

const char *prose_tally(struct arena *arena, const struct tally *tally)
{
	string_vec examined = {};

	if (!tally->scans)
		return "INCOMPLETE: no scan was finished.";
	add_count(arena, &examined, tally->processes, "process", "processes");
	add_count(arena, &examined, tally->threads, "thread", "threads");
	add_count(arena, &examined, tally->jobs, "job", "jobs");
	add_count(arena, &examined, tally->units, "unit", "units");
	return arena_printf(arena, "%s%s %s.%s", found(arena, tally),
	                    tally->scans > 1 ? arena_printf(arena, "The last of %s scans examined",
	                                                    prose_number(arena, tally->scans))
	                                     : "Examined",
	                    examined.count ? text_join(arena, &examined, ", ") : "no process and no unit",
	                    pointer_to_why(arena, tally));
}

/* From these frames outwards, all stacks are alike. */
static bool is_thread_start(const struct frame *frame)
{
	if (frame->kernel)
		return text_in(frame->function, "x64_sys_call", "do_syscall_64", "asm_exc_page_fault",
		               "invoke_syscall", "el0_svc_common", "do_mem_abort", "kthread");
	return text_in(frame->function, "__libc_start_call_main", "__libc_start_main", "start_thread");
}

/* Frames without a name say little to a reader, so a brief stack folds those of one module. */
static bool folds_into(struct arena *arena, const struct frame *frame, const struct frame *next, bool brief)
{
	if (brief && !frame->function && !next->function && !frame->signal && !next->signal &&
	    text_is(frame->module, next->module))
		return true;
	return text_is(frame_name(arena, frame), frame_name(arena, next)) &&
	       (!frame->language || (frame->line == next->line && text_is(frame->file, next->file ?: "")));
}

/* Under a program in a language, most frames are its runtime's. One is enough to say how it waits: the call
 * that the program has made, or else the call into the C library. */
static size_t first_telling_frame(const struct stack *stack)
{
	size_t first = 0;

	for (size_t i = 0; stack_own_frame(stack) && stack->frames.items[i].is_library; i++)
		if (stack->frames.items[i].language ||
		    module_is_c_runtime(stack->frames.items[i].module ?: ""))
			first = i;
	return first;
}

/* Innermost first, with a recursion folded into one entry. */
string_vec prose_frames(struct arena *arena, const struct stack *stack, bool brief)
{
	const struct frame *frames = stack->frames.items;
	size_t next = brief ? first_telling_frame(stack) : 0, count = stack->frames.count;
	string_vec parts = {};

	for (size_t i = 1; brief && i < count; i++)
		if (is_thread_start(&frames[i]))
			count = i;
	/* The last few frames take little more room than their number would. */
	while (next < count && (parts.count < (brief ? BRIEF_FRAMES : MOST_FRAMES) || count - next <= 3)) {
		const struct frame *frame = &frames[next++];
		const char *name = frame_name(arena, frame);
		int repeats = 1;

		if (brief && frame->is_library && !frame->language && parts.count && stack_own_frame(stack))
			continue;
		for (; next < count && folds_into(arena, frame, &frames[next], brief); next++)
			repeats += !frames[next].tail_call;
		if (brief && repeats > 1 && !frame->function && frame->module)
			name = path_name(frame->module);
		vec_push(arena, &parts,
		         arena_printf(arena, "%s%s%s", name,
		                      prose_place(arena, frame_file_name(frame), frame->line),
		                      repeats > 1 ? arena_printf(arena, " x%d", repeats) : ""));
	}
	if (next < count)
		vec_push(arena, &parts, arena_printf(arena, "(%zu more)", count - next));
	else if (!stack->complete && count == stack->frames.count)
		vec_push(arena, &parts, "(cut short)");
	return parts;
}

const char *prose_stack(struct arena *arena, const struct stack *stack)
{
	string_vec parts = prose_frames(arena, stack, false);

	return text_join(arena, &parts, " < ");
}

string_vec prose_wrap(struct arena *arena, const char *text, size_t width)
{
	const char *rest = text_printable(arena, text);
	string_vec lines = {};

	while (strnlen(rest, width + 1) > width) {
		const char *space = memrchr(rest + 1, ' ', width);
		const char *end = space ?: rest + width;

		while ((*end & 0xc0) == 0x80)
			end--;
		vec_push(arena, &lines, arena_strndup(arena, rest, end - rest));
		rest = end + (space != NULL);
	}
	vec_push(arena, &lines, rest);
	return lines;
}
