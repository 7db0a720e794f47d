/* A *sink* is a place that output goes to. `struct sinks` holds all the sinks of a run. */
#pragma once

#include "output/sink/console.h"
#include "output/sink/files.h"
#include "output/sink/journal.h"
#include "output/sink/metrics_server.h"

#define PATIENCE_WITH_STDERR (500 * MSEC)

struct sinks {
	struct console console;
	struct async_writer *errors; /* stderr, which may be the same stalled pipe as stdout */
	struct journal journal;
	struct files files;
	struct metrics_server *server;
};

/* `metrics` is what the server serves until the first scan. Logs why on failure; call
 * sinks_close() either way. */
int sinks_open(struct sinks *sinks, const struct report_settings *settings, const char *metrics);
/* Zeroed sinks may be closed too. */
void sinks_close(struct sinks *sinks);

/* Sends a record to the console and the journal. */
void sinks_report(struct sinks *sinks, const struct record *record);
/* Writes a line to stderr, without waiting for its reader. */
void sinks_warn(struct sinks *sinks, const char *format, ...) printf_like(2);
/* Gives stderr's reader a moment to take what is queued. */
void sinks_drain_warnings(struct sinks *sinks);
