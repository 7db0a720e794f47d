#include "output/format/printer.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/format/prose.h"

enum {
	HEADING_WIDTH = 11,
	WIDEST_NAME = 52,
	STACK_WIDTH = 96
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

void print_line_end(struct printer *printer)
{
	vec_push(printer->arena, &printer->pieces, "\n");
}

void print_headline(struct printer *printer, nsec_t time, const char *colour, const char *label,
                    const char *text)
{
	if (printer->style.timestamps)
		print(printer, DIM, "%s ",
		      wall_time_format(printer->arena, time + printer->origin->wall_offset));
	if (label)
		print(printer, colour, "%s", label);
	print(printer, label ? NULL : colour, "%s%s", label ? "  " : "", text);
	print_line_end(printer);
}

void print_row(struct printer *printer, const char *colour, const char *text)
{
	print(printer, BOLD, "  %-*s ", HEADING_WIDTH, take(printer->heading) ?: "");
	print(printer, colour, "%s", text);
	print_line_end(printer);
}

void print_chain(struct printer *printer, const link_vec *chain, size_t most)
{
	size_t left_out = chain->count > most ? chain->count - most + 1 : 0, first_left_out = most / 2;
	int width = 0;

	vec_foreach(link, chain)
		width = MAX(width, (int)strnlen(link->from.name, WIDEST_NAME));
	for (size_t i = 0; i < chain->count; i++) {
		if (left_out && i == first_left_out) {
			print(printer, DIM, "  ... %s more links; --json lists them all",
			      prose_number(printer->arena, (int64_t)left_out));
			i += left_out - 1;
		} else {
			print(printer, BOLD, "  %-*s ", width, chain->items[i].from.name);
			print(printer, NULL, "%s", prose_wait(printer->arena, &chain->items[i]));
		}
		print_line_end(printer);
	}
	if (chain->count)
		print_line_end(printer);
}

void print_stack(struct printer *printer, const struct stack *stack, size_t most_frames)
{
	string_vec lines;

	if (!stack->frames.count)
		return;
	lines = prose_wrap(printer->arena, prose_stack(printer->arena, stack, most_frames), STACK_WIDTH);
	vec_foreach(line, &lines)
		print_row(printer, DIM, arena_printf(printer->arena, "  %s", *line));
}

void print_rest(struct printer *printer, int64_t count, int64_t shown)
{
	if (count > shown)
		print_row(printer, DIM,
		          arena_printf(printer->arena, "and %s more; --json lists them all",
		                       prose_number(printer->arena, count - shown)));
}

void print_unblock(struct printer *printer, struct told *told, const char *command, const char *effect)
{
	if (!tell_unblock(told, command, effect))
		return;
	/* The command has a line to itself, so that it can be copied into any shell. */
	printer->heading = "Unblock";
	if (command && *command)
		print_row(printer, BOLD, command);
	if (effect && *effect)
		print_row(printer, NULL, arena_printf(printer->arena, "%s%s", command ? "# " : "", effect));
}

void print_once(struct printer *printer, struct told *told, const char *text)
{
	if (text && *text && tell_text(told, text))
		print_row(printer, NULL, text);
}

const char *printer_finish(const struct printer *printer)
{
	return text_join(printer->arena, &printer->pieces, "");
}
