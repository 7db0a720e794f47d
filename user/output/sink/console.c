#include "output/sink/console.h"

#include "base/text.h"
#include "output/format/record_json.h"

#define PATIENCE_AT_EXIT (2 * SECOND)

static bool wants_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR");

	return isatty(fd) && !(refusal && *refusal) && !text_is(getenv("TERM"), "dumb");
}

void console_open(struct console *console, const struct report_settings *settings)
{
	int fd = settings->to_stderr ? STDERR_FILENO : STDOUT_FILENO;

	*console = (struct console){
		.writer = async_writer_for_fd(fd),
		.format = settings->format,
		.style = {.colour = wants_colour(fd), .timestamps = settings->continuous},
		.patient = !settings->continuous,
	};
}

void console_close(struct console *console)
{
	async_writer_free(take(console->writer));
}

static void send_text(struct console *console, const char *text, struct write_losses if_lost)
{
	async_writer_send(console->writer, text, strlen(text), if_lost);
	if (console->patient)
		async_writer_drain(console->writer, 0);
}

static void send_record(struct console *console, const struct record *record, struct write_losses if_lost)
{
	cleanup(arena_free) struct arena arena = {};

	if (console->muted)
		return;
	if (console->format == FORMAT_JSON)
		send_text(console, arena_printf(&arena, "%s\n", record_to_json_line(&arena, record)),
		          if_lost);
	else if (console->format == FORMAT_TEXT)
		send_text(console, record_to_text(&arena, record, console->style), if_lost);
}

void console_report(struct console *console, const struct record *record)
{
	send_record(console, record, (struct write_losses){1, .vital = record->type != RECORD_EVENT});
}

void console_write(struct console *console, const char *text)
{
	send_text(console, text, (struct write_losses){1, .vital = true});
}

struct gap console_loss_gap(struct arena *arena, struct write_losses losses)
{
	return (struct gap){
		.reason = GAP_OUTPUT_LOST,
		.subject = "standard output",
		.detail = arena_printf(arena, "%s were lost: %s", losses.vital ? "records" : "events",
	                               losses.error == -ENOBUFS ? "the reader did not keep up"
	                                                        : strerror(-losses.error)),
		.count = losses.count,
		.blind = losses.vital,
	};
}

static struct write_losses collect_losses(struct console *console)
{
	struct write_losses losses = async_writer_take_losses(console->writer);

	/* After a single scan, EPIPE is not a loss: a reader such as `head` has taken all that it wants. */
	if (!console->patient || losses.error != -EPIPE)
		write_losses_add(&console->unreported, losses);
	console->owes_findings |= console->unreported.vital;
	console->lost_vital |= console->unreported.vital;
	return console->unreported;
}

struct write_losses console_settle(struct console *console, const struct origin *origin)
{
	cleanup(arena_free) struct arena arena = {};
	bool idle = async_writer_is_idle(console->writer);
	struct write_losses losses = collect_losses(console);

	if (console->patient)
		return (struct write_losses){};
	if (losses.count && idle) {
		struct gap gap = console_loss_gap(&arena, losses);

		/* If this record is lost as well, its count returns to the losses, and the
		 * next scan tries again. */
		send_record(console, &(struct record){RECORD_COVERAGE, origin, .gap = &gap}, losses);
		console->unreported = (struct write_losses){};
	}
	return losses;
}

bool console_wants_findings(struct console *console)
{
	if (!console->owes_findings || !async_writer_is_idle(console->writer) ||
	    collect_losses(console).count)
		return false;
	console->owes_findings = false;
	return true;
}

struct write_losses console_drain(struct console *console)
{
	async_writer_drain(console->writer, console->patient ? 0 : PATIENCE_AT_EXIT);
	return collect_losses(console);
}
