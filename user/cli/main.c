#include <malloc.h>
#include <signal.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/defaults_file.h"
#include "cli/library_memory.h"
#include "cli/options.h"

int main(int argc, char **argv)
{
	static int (*const runners[COMMANDS])(const struct options *) = {
		[COMMAND_WHY] = check_run,     [COMMAND_CHECK] = check_run, [COMMAND_RUN] = run_run,
		[COMMAND_WATCH] = watch_run,   [COMMAND_AUDIT] = audit_run, [COMMAND_REPORT] = report_run,
		[COMMAND_DOCTOR] = doctor_run,
	};
	struct options options = {};
	int status;

	command_remember_signals();
	/* A closed pipe or a file size limit is an error to report, not a reason to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Each further malloc arena reserves 128 MB. Under `ulimit -v` that fails, and leaves a
	 * misleading ENOMEM in errno. */
	mallopt(M_ARENA_MAX, 1);
	library_memory_guard();
	if (argc == 4 && text_is(argv[1], DEFAULTS_FILE_COMMAND))
		return defaults_file_convert(argv[2], argv[3]);
	options_parse(argc, argv, &options);
	status = runners[options.verb](&options);
	arena_free(&options.arena);
	return status;
}
