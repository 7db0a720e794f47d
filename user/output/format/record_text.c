#include "output/format/record_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/format/diagram.h"
#include "output/format/prose.h"

enum {
	HEADING_WIDTH = 11,
	WIDEST_NAME = 52,
	STACK_WIDTH = 96,
	MOST_STACKS = 8,
	MOST_VICTIMS = 20
};

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"

struct printer {
	struct arena *arena;
	struct text_style style;
	const struct origin *origin;
	string_vec pieces;
	const char *heading; /* for the next row only */
};

static void printf_like(3) print(struct printer *printer, const char *colour, const char *format, ...)
{
	const char *text;
	va_list arguments;

	va_start(arguments, format);
	text = text_printable(printer->arena, arena_vprintf(printer->arena, format, arguments));
	va_end(arguments);
	if (colour && printer->style.colour)
		text = arena_printf(printer->arena, "\033[%sm%s\033[0m", colour, text);
	vec_push(printer->arena, &printer->pieces, text);
}

static void end_line(struct printer *printer)
{
	vec_push(printer->arena, &printer->pieces, "\n");
}

static void print_headline(struct printer *printer, nsec_t time, const char *colour, const char *label,
                           const char *text)
{
	if (printer->style.timestamps)
		print(printer, DIM, "%s ",
		      wall_time_format(printer->arena, time + printer->origin->wall_offset));
	if (label)
		print(printer, colour, "%s", label);
	print(printer, label ? NULL : colour, "%s%s", label ? "  " : "", text);
	end_line(printer);
}

static void print_row(struct printer *printer, const char *colour, const char *text)
{
	print(printer, BOLD, "  %-*s ", HEADING_WIDTH, take(printer->heading) ?: "");
	print(printer, colour, "%s", text);
	end_line(printer);
}

static void print_cause(struct printer *printer, const struct finding *finding)
{
	int width = 0;

	vec_foreach(link, &finding->chain)
		if (!link->victim)
			width = MAX(width, (int)strnlen(link->from.name, WIDEST_NAME));
	vec_foreach(link, &finding->chain) {
		if (link->victim)
			continue;
		print(printer, BOLD, "  %-*s ", width, link->from.name);
		print(printer, NULL, "%s", prose_wait(printer->arena, link));
		end_line(printer);
	}
	if (width)
		end_line(printer);
}

static void print_stack(struct printer *printer, const struct stack *stack)
{
	string_vec lines;

	if (!stack->frames.count)
		return;
	lines = prose_wrap(printer->arena, prose_stack(printer->arena, stack), STACK_WIDTH);
	vec_foreach(line, &lines)
		print_row(printer, DIM, arena_printf(printer->arena, "  %s", *line));
}

static void print_rest(struct printer *printer, int64_t count, int64_t shown)
{
	if (count > shown)
		print_row(printer, DIM,
		          arena_printf(printer->arena, "and %s more; --json lists them all",
		                       prose_number(printer->arena, count - shown)));
}

static void print_stacks(struct printer *printer, const struct finding *finding)
{
	struct diagram diagram = diagram_of(printer->arena, finding);
	int count = 0;

	printer->heading = "Stacks";
	vec_foreach(node, &diagram.nodes) {
		if (!node->shown->stack.frames.count || ++count > MOST_STACKS)
			continue;
		print_row(printer, NULL, node->shown->name);
		print_stack(printer, &node->shown->stack);
	}
	print_rest(printer, count, MOST_STACKS);
}

static void print_timeline(struct printer *printer, const struct finding *finding)
{
	struct arena *arena = printer->arena;

	printer->heading = "Timeline";
	vec_foreach(event, &finding->timeline) {
		print_row(printer, NULL,
		          arena_printf(arena, "%s %s", prose_event_offset(arena, finding, event),
		                       event_describe(arena, event)));
		print_stack(printer, &event->stack);
	}
}

/* A link from a process to its own thread is obvious to the reader, so it is not listed. */
static bool is_about_own_thread(const struct link *link)
{
	return link->from.type == NODE_PROCESS && link->to.type == NODE_THREAD &&
	       link->from.pid == link->to.pid && link->from.count <= 1;
}

static void print_victims(struct printer *printer, const struct finding *finding)
{
	int64_t all = 0, shown = 0, rows = 0;

	printer->heading = "Also stuck";
	vec_foreach(link, &finding->chain) {
		if (!link->victim || is_about_own_thread(link))
			continue;
		all += MAX(link->from.count, 1);
		if (++rows > MOST_VICTIMS)
			continue;
		shown = all;
		print_row(printer, NULL,
		          arena_printf(printer->arena, "%s %s", link->from.name,
		                       prose_wait(printer->arena, link)));
	}
	print_rest(printer, all, shown);
}

static void print_advice(struct printer *printer, const struct finding *finding)
{
	printer->heading = "Note";
	vec_foreach(note, &finding->notes)
		print_row(printer, NULL, *note);
	/* The command has a line to itself, so that it can be copied into any shell. */
	printer->heading = "Unblock";
	if (*finding->unblock)
		print_row(printer, BOLD, finding->unblock);
	if (finding->unblock_effect && *finding->unblock_effect)
		print_row(printer, NULL, arena_printf(printer->arena, "# %s", finding->unblock_effect));
	printer->heading = "Fix";
	print_row(printer, NULL, finding->fix);
}

static void print_finding(struct printer *printer, const struct finding *finding)
{
	const char *colour = finding->certainty == CERTAINTY_PROVEN ? RED : YELLOW;

	print_headline(printer, printer->origin->now, finding->accepted ? BOLD : colour,
	               prose_label(printer->arena, finding),
	               prose_verdict(printer->arena, finding, printer->origin));
	end_line(printer);
	print_cause(printer, finding);
	print_stacks(printer, finding);
	print_timeline(printer, finding);
	print_victims(printer, finding);
	print_advice(printer, finding);
	printer->heading = "Finding";
	print_row(printer, DIM,
	          arena_printf(printer->arena, "%s, id %s, fingerprint %s", finding_kind_names[finding->kind],
	                       finding->id, finding->fingerprint));
	end_line(printer);
}

static void print_gap(struct printer *printer, const struct gap *gap)
{
	print_headline(printer, printer->origin->now, gap->blind ? YELLOW : BOLD, prose_gap_label(gap),
	               prose_gap(printer->arena, gap));
	printer->heading = "Remedy";
	if (gap->remedy)
		print_row(printer, NULL, gap->remedy);
}

const char *record_to_text(struct arena *arena, const struct record *record, struct text_style style)
{
	struct printer printer = {arena, style, .origin = record->origin};
	nsec_t now = record->origin->now;

	switch (record->type) {
	case RECORD_READY:
		print_headline(&printer, now, BOLD, "WATCHING", prose_probes(arena, record->probes));
		break;
	case RECORD_EVENT:
		print_headline(&printer, record->event->time ?: now, NULL, NULL,
		               event_describe(arena, record->event));
		break;
	case RECORD_FINDING:
		print_finding(&printer, record->finding);
		break;
	case RECORD_RESOLVED:
		print_headline(&printer, now, record->resolution == RESOLVED_UNOBSERVABLE ? YELLOW : GREEN,
		               arena_printf(arena, "RESOLVED (%s)", resolution_names[record->resolution]),
		               prose_resolution(arena, record));
		break;
	case RECORD_COVERAGE:
		print_gap(&printer, record->gap);
		break;
	case RECORD_SUMMARY:
		print_headline(&printer, now, record->tally->complete ? NULL : YELLOW, NULL,
		               prose_tally(arena, record->tally));
		break;
	}
	return text_join(arena, &printer.pieces, "");
}
