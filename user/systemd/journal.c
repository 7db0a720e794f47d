#include "systemd/journal.h"

#include <sys/wait.h>
#include <systemd/sd-journal.h>
#include <systemd/sd-messages.h>

#include "base/text.h"
#include "systemd/bus.h"

enum {
	MOST_MESSAGES = 4000,
	LONGEST_MESSAGE = 16 << 10,
	LONGEST_CYCLE = 256,
	MOST_LINES = 10,
	LONGEST_LINE = 300
};

static int open_journal(sd_journal **ret)
{
	/* In a container, the host's journal is not under our root. */
	return sd_journal_open_directory(ret, ROOT_OF_PID_1, SD_JOURNAL_OS_ROOT)
	               ?: sd_journal_set_data_threshold(*ret, LONGEST_MESSAGE);
}

/* Adds one alternative: an entry of this boot that has these fields. Values of one field are alternatives
 * too. */
static int add_alternative(sd_journal *journal, const struct journal_author *author,
                           const char *const *fields)
{
	char boot[sizeof("_BOOT_ID=") + SD_ID128_STRING_MAX] = "_BOOT_ID=";
	sd_id128_t id;
	int r = sd_id128_from_string(author->boot_id, &id);

	if (r < 0)
		return r;
	sd_id128_to_string(id, boot + strlen(boot));
	for (r = sd_journal_add_match(journal, boot, 0); r >= 0 && *fields; fields++)
		r = sd_journal_add_match(journal, *fields, 0);
	return r < 0 ? r : sd_journal_add_disjunction(journal);
}

#define match(journal, author, ...) add_alternative(journal, author, (const char *const[]){__VA_ARGS__, NULL})

/* NULL if the entry lacks it. */
static const char *field_of(sd_journal *journal, const char *name, size_t longest, struct arena *arena)
{
	size_t size, skipped = strlen(name) + 1;
	const void *data;

	if (sd_journal_get_data(journal, name, &data, &size) < 0 || size < skipped)
		return NULL;
	return arena_strndup(arena, (const char *)data + skipped, MIN(size - skipped, longest));
}

static nsec_t time_of(sd_journal *journal)
{
	uint64_t time = 0;
	sd_id128_t boot;

	sd_journal_get_monotonic_usec(journal, &time, &boot);
	return (nsec_t)MIN(time, (uint64_t)(3650 * DAY / USEC)) * USEC;
}

/* Adds the units of the jobs that the text names, each as in "a.service/start". */
static void add_named_jobs(struct arena *arena, const char *text, string_vec *units)
{
	for (size_t length; text && *text && units->count < LONGEST_CYCLE;
	     text += length + (text[length] != 0)) {
		const char *slash = memchr(text, '/', length = strcspn(text, " "));
		const char *unit = slash ? arena_strndup(arena, text, slash - text) : NULL;

		if (unit && !strings_contain(units, unit))
			vec_push(arena, units, unit);
	}
}

/* Up to systemd 257 each job of the cycle has a message, and later one message has them all. A last one names
 * the job that was deleted. */
static void parse_message(struct arena *arena, const char *message, nsec_t time, string_vec *cycle,
                          dropped_job_vec *drops)
{
	const char *begins = strstr(message, "Found ordering cycle"), *job = strstr(message, "Job ");
	const char *deleted = job ? strstr(job, "/start deleted to break ordering cycle") : NULL;

	if (begins)
		*cycle = (string_vec){};
	add_named_jobs(arena, begins ?: strstr(message, "Found dependency on"), cycle);
	if (!deleted)
		return;
	job += strlen("Job ");
	vec_push(arena, drops, (struct dropped_job){arena_strndup(arena, job, deleted - job), time, *cycle});
	*cycle = (string_vec){};
}

/* The boot's own transaction is made before journald runs, so its messages come through the kernel's log.
 * Only root can write there. */
static int match_transactions(sd_journal *journal, const struct journal_author *author, struct arena *arena)
{
	int r = match(journal, author, "CODE_FUNC=transaction_verify_order_one",
	              arena_printf(arena, "_PID=%d", author->manager_pid),
	              arena_printf(arena, "_UID=%d", MAX(author->uid, 0)));

	if (r < 0 || author->uid >= 0)
		return r;
	return match(journal, author, "_TRANSPORT=kernel", "SYSLOG_PID=1", "PRIORITY=3", "PRIORITY=4");
}

int journal_read_dropped_jobs(const struct journal_author *author, struct arena *arena, dropped_job_vec *ret)
{
	cleanup(sd_journal_closep) sd_journal *journal = NULL;
	string_vec cycle = {};
	int r = open_journal(&journal) ?: add_alternative(journal, author, (const char *const[]){NULL}) ?: sd_journal_next(journal);

	if (r <= 0)
		return r ?: -ENODATA;
	sd_journal_flush_matches(journal);
	r = match_transactions(journal, author, arena) ?: sd_journal_seek_tail(journal) ?: sd_journal_previous_skip(journal, MOST_MESSAGES);
	for (int i = 0; r > 0 && i < MOST_MESSAGES; i++, r = sd_journal_next(journal))
		parse_message(arena, field_of(journal, "MESSAGE", LONGEST_MESSAGE, arena) ?: "",
		              time_of(journal), &cycle, ret);
	return MIN(r, 0);
}

/* The unit's own lines, and the manager's on how its commands ended or why they could not run. Anybody can
 * write any field that has no underscore, so such a one counts only with the manager's own uid. */
static int match_unit(sd_journal *journal, const struct journal_author *author, const char *unit,
                      struct arena *arena)
{
	const char *user = author->uid < 0 ? "" : "USER_",
		   *uid = arena_printf(arena, "_UID=%d", MAX(author->uid, 0));

	return match(journal, author, arena_printf(arena, "_SYSTEMD_%sUNIT=%s", user, unit),
	             author->uid < 0 ? NULL : uid)
	               ?: match(journal, author, arena_printf(arena, "%sUNIT=%s", user, unit),
	                        "MESSAGE_ID=" SD_MESSAGE_SPAWN_FAILED_STR,
	                        "MESSAGE_ID=" SD_MESSAGE_UNIT_PROCESS_EXIT_STR,
	                        "MESSAGE_ID=" SD_MESSAGE_UNIT_SUCCESS_STR, uid);
}

static const char *run_of(sd_journal *journal, struct arena *arena)
{
	return field_of(journal, "INVOCATION_ID", SD_ID128_STRING_MAX, arena)
	               ?: field_of(journal, "USER_INVOCATION_ID", SD_ID128_STRING_MAX, arena)
	               ?: field_of(journal, "_SYSTEMD_INVOCATION_ID", SD_ID128_STRING_MAX, arena);
}

/* Returns false if the entry is not about an exit. */
static bool note_exit(sd_journal *journal, struct arena *arena, struct unit_log *log)
{
	const char *id = field_of(journal, "MESSAGE_ID", SD_ID128_STRING_MAX, arena), *code;

	if (text_is(id, SD_MESSAGE_UNIT_SUCCESS_STR)) {
		log->exit_code = log->exit_code ?: CLD_EXITED;
		return true;
	}
	if (!text_is(id, SD_MESSAGE_UNIT_PROCESS_EXIT_STR))
		return false;
	if (log->exit_code || !text_is(field_of(journal, "COMMAND", LONGEST_LINE, arena), "ExecStart"))
		return true;
	code = field_of(journal, "EXIT_CODE", LONGEST_LINE, arena);
	log->exit_code = text_is(code, "exited")   ? CLD_EXITED
	                 : text_is(code, "dumped") ? CLD_DUMPED
	                                           : CLD_KILLED;
	log->exit_status =
		(uint8_t)strtol(field_of(journal, "EXIT_STATUS", LONGEST_LINE, arena) ?: "", NULL, 10);
	return true;
}

int journal_read_unit_log(const struct journal_author *author, const char *unit, nsec_t from, nsec_t until,
                          struct arena *arena, struct unit_log *ret)
{
	cleanup(sd_journal_closep) sd_journal *journal = NULL;
	const char *last_run = NULL;
	string_vec lines = {};
	int r = open_journal(&journal) ?: match_unit(journal, author, unit, arena) ?: sd_journal_seek_tail(journal);

	for (int i = 0; r >= 0 && i < MOST_MESSAGES && lines.count < MOST_LINES &&
	                (r = sd_journal_previous(journal)) > 0 && time_of(journal) >= from;
	     i++) {
		const char *run, *line;

		if (note_exit(journal, arena, ret) || time_of(journal) > until)
			continue;
		run = run_of(journal, arena);
		if (run && last_run && !text_is(run, last_run))
			break;
		last_run = run ?: last_run;
		line = field_of(journal, "MESSAGE", LONGEST_LINE, arena);
		if (line && *line)
			vec_push(arena, &lines, line);
	}
	while (lines.count)
		vec_push(arena, &ret->lines, lines.items[--lines.count]);
	return MIN(r, 0);
}
