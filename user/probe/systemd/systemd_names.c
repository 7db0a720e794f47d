#include "probe/systemd/systemd_names.h"

#include "base/text.h"
#include "systemd/bus.h"

#define name_in(names, value) ((value) < ARRAY_SIZE(names) ? (names)[value] : NULL)

const char *systemd_job_type_name(unsigned type)
{
	static const char *const names[] = {"start", "verify-active", "stop", "reload", "restart", "nop"};

	return name_in(names, type);
}

const char *systemd_job_result_name(unsigned result)
{
	static const char *const names[] = {"done",    "canceled", "timeout",    "failed",      "dependency",
	                                    "skipped", "invalid",  "assert",     "unsupported", "collected",
	                                    "once",    "frozen",   "concurrency"};

	return name_in(names, result);
}

const char *systemd_unit_state_name(unsigned state)
{
	static const char *const names[] = {"active",     "reloading",    "inactive",    "failed",
	                                    "activating", "deactivating", "maintenance", "refreshing"};

	return name_in(names, state);
}

const char *systemd_name_constant(const char *(*name_of)(unsigned), const char *word)
{
	const char *name;

	for (unsigned value = 0; (name = name_of(value)); value++)
		if (text_is(word, name))
			break;
	return name;
}

bool systemd_is_unit_name(const char *text)
{
	return text_in(strrchr(text, '.'), ".service", ".socket", ".target", ".device", ".mount",
	               ".automount", ".swap", ".timer", ".path", ".slice", ".scope");
}

int systemd_job_of_path(const char *path)
{
	const char *id = text_after(path, SYSTEMD_PATH "/job/");

	return id ? (int)strtoul(id, NULL, 10) : 0;
}
