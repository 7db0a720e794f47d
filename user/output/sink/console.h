/* Records on stdout, and the account of those that did not get there. */
#pragma once

#include "output/format/record_text.h"
#include "output/settings.h"
#include "output/sink/async_writer.h"

struct console {
	struct async_writer *writer;
	enum format format;
	struct text_style style;
	bool patient; /* waits for the reader */
	bool muted;
	struct write_losses untold; /* the reader has not heard of these yet */
	bool owes_findings;         /* one may be among the losses */
	bool lost_vital;            /* at any time */
};

void console_open(struct console *console, const struct report_settings *settings);
void console_close(struct console *console);
/* Does nothing in the formats that make one document of a whole verdict. */
void console_tell(struct console *console, const struct record *record);
void console_write(struct console *console, const char *text);
/* Once the reader keeps up again, tells it what it missed. Returns the losses while there are any. A
 * patient console keeps them for console_drain(). */
struct write_losses console_settle(struct console *console, const struct origin *origin);
/* True once after records were lost, when the open findings can be told again. */
bool console_wants_findings(struct console *console);
/* Gives the reader a last moment, and returns what it never got. */
struct write_losses console_drain(struct console *console);
struct gap console_loss_gap(struct arena *arena, struct write_losses losses);
