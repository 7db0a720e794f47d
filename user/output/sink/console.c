#include "output/sink/console.h"

#include "base/text.h"
#include "output/format/record_json.h"

#define PATIENCE_AT_EXIT (2 * SECOND)

static bool wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR");

	return isatty(STDOUT_FILENO) && !(refusal && *refusal) && !text_is(getenv("TERM"), "dumb");
}

void console_open(struct console *console, const struct report_settings *settings)
{
	*console = (struct console){
		.outlet = outlet_for_fd(STDOUT_FILENO),
		.format = settings->format,
		.style = {.colour = wants_colour(), .timestamps = settings->continuous},
		.patient = !settings->continuous,
	};
}

void console_close(struct console *console)
{
	outlet_free(take(console->outlet));
}

static void send_text(struct console *console, const char *text, struct outlet_losses stake)
{
	outlet_send(console->outlet, text, strlen(text), stake);
	if (console->patient)
		outlet_drain(console->outlet, 0);
}

static void send_record(struct console *console, const struct record *record, struct outlet_losses stake)
{
	cleanup(arena_free) struct arena arena = {};

	if (console->muted)
		return;
	if (console->format == FORMAT_JSON)
		send_text(console, arena_printf(&arena, "%s\n", record_to_json_line(&arena, record)), stake);
	else if (console->format == FORMAT_TEXT)
		send_text(console, record_to_text(&arena, record, console->style), stake);
}

void console_tell(struct console *console, const struct record *record)
{
	send_record(console, record, (struct outlet_losses){1, .vital = record->type != RECORD_EVENT});
}

void console_write(struct console *console, const char *text)
{
	send_text(console, text, (struct outlet_losses){1, .vital = true});
}

struct gap console_loss_gap(struct arena *arena, struct outlet_losses losses)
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

static struct outlet_losses collect_losses(struct console *console)
{
	struct outlet_losses losses = outlet_take_losses(console->outlet);

	/* A reader such as `head` has taken all that it wants of a single scan. */
	if (!console->patient || losses.error != -EPIPE)
		outlet_losses_add(&console->untold, losses);
	console->owes_findings |= console->untold.vital;
	console->lost_vital |= console->untold.vital;
	return console->untold;
}

struct outlet_losses console_settle(struct console *console, const struct origin *origin)
{
	cleanup(arena_free) struct arena arena = {};
	bool idle = outlet_is_idle(console->outlet);
	struct outlet_losses losses = collect_losses(console);

	if (console->patient)
		return (struct outlet_losses){};
	if (losses.count && idle) {
		struct gap gap = console_loss_gap(&arena, losses);

		/* If this is lost as well, the count comes back, and the next scan tries again. */
		send_record(console, &(struct record){RECORD_COVERAGE, origin, .gap = &gap}, losses);
		console->untold = (struct outlet_losses){};
	}
	return losses;
}

bool console_wants_findings(struct console *console)
{
	if (!console->owes_findings || !outlet_is_idle(console->outlet) || collect_losses(console).count)
		return false;
	console->owes_findings = false;
	return true;
}

struct outlet_losses console_drain(struct console *console)
{
	outlet_drain(console->outlet, console->patient ? 0 : PATIENCE_AT_EXIT);
	return collect_losses(console);
}
