/* What a process has to do with udev: the arguments of a udevadm, or the event in the environment of a rule's
 * program. Nothing else of that environment is kept. */
#include "base/duration.h"
#include "base/text.h"
#include "collect/fact_reader.h"
#include "systemd/unit_name.h"

#define DEFAULT_SETTLE_TIMEOUT (2 * MINUTE)
enum {
	MOST_WORDS = 1024,
	MOST_UNITS = 64,
	LONGEST_VALUE = 1024
};

static int read_words(struct process_reader *reader, const char *file, string_vec *ret)
{
	size_t size;
	char *text;
	int r = target_read_file(&reader->target, file, &reader->arena, &text, &size);

	for (size_t at = 0; r == 0 && at < size && ret->count < MOST_WORDS; at += strlen(text + at) + 1)
		vec_push(&reader->arena, ret, text + at);
	return r;
}

static void parse_udevadm(const string_vec *words, struct udev_task *task)
{
	bool settles = strings_contain(words, "settle");

	task->settles = settles || (strings_contain(words, "trigger") &&
	                            (strings_contain(words, "--settle") || strings_contain(words, "-w")));
	task->timeout = settles ? DEFAULT_SETTLE_TIMEOUT : 0;
	for (size_t i = 0; settles && i < words->count; i++) {
		const char *word = words->items[i];
		const char *value = text_in(word, "--timeout", "-t") && i + 1 < words->count ? words->items[i + 1] : text_after(word, "--timeout=") ?: text_after(word, "-t");

		if (value && (!duration_parse(value, IN_UNIT_FILE, &task->timeout) ||
		              task->timeout == DURATION_INFINITE))
			task->timeout = 0;
	}
}

static const char *variable(struct arena *arena, const string_vec *words, const char *prefix)
{
	vec_foreach(word, words)
		if (text_after(*word, prefix))
			return arena_strndup(arena, text_after(*word, prefix), LONGEST_VALUE);
	return NULL;
}

static void add_units(struct arena *arena, const char *prefix, const char *paths, struct udev_task *task)
{
	for (size_t length; paths && *paths && task->units.count < MOST_UNITS;
	     paths += length + (paths[length] != 0)) {
		const char *unit;

		length = strcspn(paths, " ");
		unit = unit_name_from_argument(arena,
		                               arena_printf(arena, "%s%.*s", prefix, (int)length, paths));
		if (length)
			vec_push(arena, &task->units, unit_name_with_type(arena, unit, "device"));
	}
}

static void parse_event(struct arena *arena, const string_vec *words, struct udev_task *task)
{
	const char *path = variable(arena, words, "DEVPATH="), *node = variable(arena, words, "DEVNAME=");

	if (!path)
		return;
	task->action = variable(arena, words, "ACTION=");
	task->device = node ?: arena_printf(arena, "/sys%s", path);
	add_units(arena, "/sys", path, task);
	add_units(arena, "", node, task);
	add_units(arena, "", variable(arena, words, "DEVLINKS="), task);
	add_units(arena, "", variable(arena, words, "SYSTEMD_ALIAS="), task);
	add_units(arena, "/sys/subsystem/net/devices/", variable(arena, words, "INTERFACE="), task);
}

static int read_udev_task(struct process_reader *reader, unused const struct need *need, unused void *holder)
{
	struct process *process = reader->process;
	bool is_udevadm = text_is(process->name, "udevadm");
	string_vec words = {};
	int r = read_words(reader, is_udevadm ? "cmdline" : "environ", &words);

	if (is_udevadm)
		parse_udevadm(&words, &process->udev);
	else
		parse_event(&process->image_arena, &words, &process->udev);
	return r;
}

const struct fact_reader udev_task_fact_reader = {.read = read_udev_task};
