#include "output/sink/sinks.h"

#include "base/text.h"

int sinks_open(struct sinks *sinks, const struct report_settings *settings, const char *metrics)
{
	int r;

	sinks->errors = async_writer_for_fd(STDERR_FILENO);
	console_open(&sinks->console, settings);
	r = files_open(&sinks->files, settings);
	if (r == 0 && settings->metrics_listen)
		r = metrics_server_start(settings->metrics_listen, metrics, &sinks->server);
	if (r == 0 && settings->journal) {
		journal_open(&sinks->journal);
		sinks->console.muted = journal_owns_fd(STDOUT_FILENO);
	}
	return r;
}

void sinks_close(struct sinks *sinks)
{
	if (!sinks->errors)
		return;
	metrics_server_stop(sinks->server);
	console_close(&sinks->console);
	journal_close(&sinks->journal);
	sinks_drain_warnings(sinks);
	async_writer_free(sinks->errors);
	files_close(&sinks->files);
}

void sinks_report(struct sinks *sinks, const struct record *record)
{
	console_report(&sinks->console, record);
	journal_report(&sinks->journal, record, false);
}

void sinks_warn(struct sinks *sinks, const char *format, ...)
{
	cleanup(arena_free) struct arena arena = {};
	const char *line;
	va_list arguments;

	va_start(arguments, format);
	line = arena_printf(&arena, "hangsnoop: %s\n",
	                    text_printable(&arena, arena_vprintf(&arena, format, arguments)));
	va_end(arguments);
	async_writer_send(sinks->errors, line, strlen(line), (struct write_losses){});
}

void sinks_drain_warnings(struct sinks *sinks)
{
	async_writer_drain(sinks->errors, PATIENCE_WITH_STDERR);
}
