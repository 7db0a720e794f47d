#include "output/format/printer.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format/containers.h"
#include "output/format/prose.h"

enum {
	HEADING_WIDTH = 11,
	WIDEST_NAME = 52,
	STACK_WIDTH = 96,
	NARROWEST_TEXT = 30,
	MOST_CONTAINERS = 6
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

int terminal_columns(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* Ends a line that has reached `column`. On a terminal, text that is too long goes on below where it began. A
 * word is never split, since it may be a path that the reader will copy. */
static void print_to_line_end(struct printer *printer, const char *colour, int column, const char *text)
{
	const char *rest = text_printable(printer->arena, text);
	int indent = column + (int)strspn(rest, " "), room = printer->style.columns - column;

	while (printer->style.columns - indent >= NARROWEST_TEXT && (int)strnlen(rest, room + 1) > room) {
		int lead = (int)strspn(rest, " ");
		const char *end = lead < room ? memrchr(rest + lead, ' ', room - lead + 1) : NULL;

		end = end ?: strchr(rest + lead, ' ');
		if (!end)
			break;
		print(printer, colour, "%.*s", (int)(end - rest), rest);
		print_line_end(printer);
		print(printer, NULL, "%*s", indent, "");
		rest = end + 1;
		room = printer->style.columns - indent;
	}
	print(printer, colour, "%s", rest);
	print_line_end(printer);
}

void print_headline(struct printer *printer, nsec_t time, const char *colour, const char *label,
                    const char *text)
{
	int column = label ? (int)strlen(label) + 2 : 0;

	if (printer->style.timestamps) {
		const char *stamp = wall_time_format(printer->arena, time + printer->origin->wall_offset);

		print(printer, DIM, "%s ", stamp);
		column += (int)strlen(stamp) + 1;
	}
	if (label) {
		print(printer, colour, "%s", label);
		print(printer, NULL, "  ");
	}
	print_to_line_end(printer, label ? NULL : colour, column, text);
}

static void print_heading(struct printer *printer)
{
	print(printer, BOLD, "  %-*s ", HEADING_WIDTH, take(printer->heading) ?: "");
}

void print_row(struct printer *printer, const char *colour, const char *text)
{
	print_heading(printer);
	print_to_line_end(printer, colour, HEADING_WIDTH + 3, text);
}

void print_command(struct printer *printer, const char *command)
{
	print_heading(printer);
	print(printer, BOLD, "%s", command);
	print_line_end(printer);
}

/* printf() pads by bytes, and a thread of Java or Python can have any name. */
static int count_trailing_bytes(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) == 0x80;
	return count;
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
			print_line_end(printer);
			i += left_out - 1;
		} else {
			print(printer, BOLD, "  %-*s ",
			      width + count_trailing_bytes(chain->items[i].from.name),
			      chain->items[i].from.name);
			print_to_line_end(printer, NULL, width + 3,
			                  prose_wait(printer->arena, &chain->items[i]));
		}
	}
	if (chain->count)
		print_line_end(printer);
}

/* Lines break between frames, so that a function stays beside its place in the source. */
static void print_frames(struct printer *printer, const struct stack *stack, bool brief, const char *indent)
{
	size_t width = printer->style.columns
	                       ? MAX(printer->style.columns - HEADING_WIDTH - 5, NARROWEST_TEXT)
	                       : STACK_WIDTH;
	string_vec frames = prose_frames(printer->arena, stack, brief);
	const char *line = NULL;

	if (!stack->frames.count)
		return;
	vec_foreach(frame, &frames) {
		if (line && strlen(line) + strlen(*frame) + 3 > width) {
			print_row(printer, DIM, arena_printf(printer->arena, "%s <", line));
			line = NULL;
			indent = "  ";
		}
		line = arena_printf(printer->arena, "%s%s%s", line ?: indent, line ? " < " : "", *frame);
	}
	print_row(printer, DIM, line);
}

void print_stack(struct printer *printer, const struct stack *stack, bool brief)
{
	struct stack kernel = {{stack->frames.items, 0, 0}, true}, user = *stack;

	for (; user.frames.count && user.frames.items->kernel; user.frames.items++, user.frames.count--)
		kernel.frames.count++;
	print_frames(printer, &kernel, brief, "  kernel: ");
	print_frames(printer, &user, brief, kernel.frames.count ? "  user: " : "  ");
}

void print_creator(struct printer *printer, const struct chain_node *node)
{
	print_frames(printer, &node->creator, false, "  created by ");
}

void print_rest(struct printer *printer, int64_t count, int64_t shown)
{
	if (count > shown)
		print_row(printer, DIM,
		          arena_printf(printer->arena, "and %s more; --json lists them all",
		                       prose_number(printer->arena, count - shown)));
}

void print_containers(struct printer *printer, struct told *told, const struct chain_node *first,
                      const link_vec *chain)
{
	string_vec sentences = container_sentences(printer->arena, told, first, chain);

	for (size_t i = 0; i < MIN(sentences.count, MOST_CONTAINERS); i++)
		print_row(printer, NULL, sentences.items[i]);
	print_rest(printer, (int64_t)sentences.count, MOST_CONTAINERS);
}

void print_unblock(struct printer *printer, struct told *told, const char *command, const char *effect)
{
	if (!tell_unblock(told, command, effect))
		return;
	printer->heading = "Unblock";
	if (command && *command)
		print_command(printer, command);
	if (!effect || !*effect)
		return;
	/* A comment stays on one line, so that it can be pasted along with its command. */
	if (command) {
		print_heading(printer);
		print(printer, NULL, "# %s", effect);
		print_line_end(printer);
	} else {
		print_row(printer, NULL, effect);
	}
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
