/* `check` and `why`, which make the same examination and differ in what they ask of it. */
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include "cli/check.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/debug_chains.h"
#include "engine/scan/core_scan.h"
#include "engine/scan/examination.h"
#include "evidence/evidence.h"
#include "target/live/mount_table.h"

enum {
	LARGEST_MOUNT_TABLE = 64 << 20
};

/* It goes by the path's text, since to look the path up could block too. */
static bool is_on_stalled_mount(const char *path, const struct verdict *verdict)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(freep) char *folder = NULL;
	const struct mount_entry *mount;
	mount_table mounts;
	char *text;

	if (!verdict->stalled_mounts.count ||
	    file_read(&arena, "/proc/self/mountinfo", LARGEST_MOUNT_TABLE, &text, NULL) < 0)
		return false;
	mounts = mount_table_parse(&arena, text);
	folder = getcwd(NULL, 0);
	if (*path != '/' && folder)
		path = arena_printf(&arena, "%s/%s", folder[1] ? folder : "", path);
	mount = mount_of_path(&mounts, path);
	vec_foreach(device, &verdict->stalled_mounts)
		if (mount && mount->device == *device)
			return true;
	return false;
}

static int redact_and_save(const struct options *options, struct scanner *scanner, struct conclusion *ret)
{
	if (options->redact) {
		evidence_redact(&scanner->snapshot);
		*ret = scanner_reconsider(scanner, ret);
	}
	if (options->evidence_file && is_on_stalled_mount(options->evidence_file, &ret->verdict))
		return log_error(EBUSY,
		                 "%s was not written, as its filesystem is stalled: give a path in /run",
		                 options->evidence_file);
	return options->evidence_file
	               ? evidence_save(options->evidence_file, &scanner->snapshot, &ret->consulted)
	               : 0;
}

int check_examine(const struct options *options, struct scanner *scanner, struct conclusion *ret)
{
	*ret = examine(scanner);
	return redact_and_save(options, scanner, ret);
}

int check_report(struct reporter *reporter, const struct scanner *scanner, struct conclusion *conclusion)
{
	int status;

	debug_chains(&scanner->snapshot);
	reporter_verdict(reporter, &conclusion->verdict, NULL);
	status = reporter_finish(reporter, &conclusion->verdict.origin, -1);
	verdict_free(&conclusion->verdict);
	return status;
}

static int open_core(const struct options *options, struct core *core, struct scanner *scanner)
{
	const char *path = options->core_file, *problem;
	struct stat root;
	int fd;

	if (options->root && stat(options->root, &root) < 0)
		return log_errno(errno, "cannot use --root %s", options->root);
	if (options->root && !S_ISDIR(root.st_mode))
		return log_error(ENOTDIR, "--root needs a folder, and %s is none", options->root);
	fd = open(text_is(path, "-") ? "/dev/stdin" : path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	problem = fd < 0 ? strerror(errno) : core_open(core, fd, options->root);
	if (problem)
		return log_error(EINVAL, "cannot read %s: %s", path, problem);
	core_scan_open(scanner, &options->settings, core);
	return 0;
}

int check_run(const struct options *options)
{
	cleanup(core_close) struct core core = {.file.fd = -1};
	cleanup(scanner_close) struct scanner scanner = {};
	cleanup(reporter_freep) struct reporter *reporter = NULL;
	struct conclusion conclusion;
	int saved, status;

	/* Each round of analysis frees its memory, and the next would only fault it in again. */
	mallopt(M_TRIM_THRESHOLD, 16 << 20);
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	if (reporter_new(&options->report, &reporter) < 0 ||
	    (options->core_file ? open_core(options, &core, &scanner)
	                        : scanner_open(&scanner, &options->settings, 0)) < 0)
		return EXIT_UNKNOWN;
	scanner.collector.scans_once = true;
	if (options->verb == COMMAND_WHY)
		scanner_ask_why(&scanner);
	/* So that `report --why` can answer from the evidence, when the processes are long gone. */
	scanner.snapshot.explains |= options->evidence_file && scanner.snapshot.scoped;
	conclusion = options->core_file ? core_scan_conclude(&scanner, &core) : examine(&scanner);
	saved = redact_and_save(options, &scanner, &conclusion);
	status = check_report(reporter, &scanner, &conclusion);
	return saved < 0 && status == EXIT_CLEAN ? EXIT_UNKNOWN : status;
}
