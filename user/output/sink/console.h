/* The *console* writes records to stdout or stderr, and keeps count of those that were lost on the way. */
#pragma once

#include "output/format/record_text.h"
#include "output/settings.h"
#include "output/sink/async_writer.h"

struct console {
	struct async_writer *writer;
	enum format format;
	struct text_style style;
	bool patient; /* blocks until the reader has taken each write */
	bool muted;
	struct write_losses unreported; /* losses that have not been reported to the reader yet */
	bool owes_findings;             /* a finding may be among the losses */
	bool lost_vital;                /* a vital record was lost at some time in this run */
};

void console_open(struct console *console, const struct report_settings *settings);
void console_close(struct console *console);
/* Does nothing in the formats that make one document of a whole verdict. */
void console_report(struct console *console, const struct record *record);
void console_write(struct console *console, const char *text);
/* Once the reader has caught up, sends it a record of what it missed. Returns the losses that were still
 * unreported. A patient console keeps them for console_drain() instead. */
struct write_losses console_settle(struct console *console, const struct origin *origin);
/* Returns true once after vital records were lost, as soon as the open findings can be written again. */
bool console_wants_findings(struct console *console);
/* Waits for the reader to take what is queued, only briefly unless the console is patient.
 * Returns what was lost. */
struct write_losses console_drain(struct console *console);
struct gap console_loss_gap(struct arena *arena, struct write_losses losses);
