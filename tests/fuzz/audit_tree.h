/* Audits a tree of fixed files and one from the fuzzer, and checks the findings. */
#pragma once

#include <assert.h>

#include "audit/audit.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char root[] = "/tmp/hangsnoop-fuzz-XXXXXX";
static const char *const files[][2] = {
	{"a.service", "[Service]\nType=oneshot\nEnvironmentFile=/run.sh\nExecStart=/run.sh start\n"},
	{"a.timer", "[Timer]\nOnCalendar=minutely\n"},
	{"b.service", "[Unit]\nAfter=a.service\n[Service]\nRestart=always\nExecStart=/bin/true\n"},
	{"run.sh", "systemctl try-restart b c@1\n"},
	{"c@.service", ""},
	{"c@.timer", ""},
};

static void remove_tree(void)
{
	cleanup(arena_free) struct arena arena = {};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(arena_printf(&arena, "%s/%s", root, files[i][0]));
	rmdir(root);
}

static void put(const char *name, const void *data, size_t size)
{
	cleanup(arena_free) struct arena arena = {};

	if (text_ends(root, "XXXXXX")) {
		if (!mkdtemp(root) || atexit(remove_tree))
			abort();
		for (size_t i = 0; i < ARRAY_SIZE(files); i++)
			put(files[i][0], files[i][1], strlen(files[i][1]));
	}
	if (file_replace(arena_printf(&arena, "%s/%s", root, name), data, size, 0600, false) < 0)
		abort();
}

static void audit_tree(void)
{
	cleanup(verdict_free) struct verdict verdict = {.origin.boot_id = "boot"};

	audit_units(&(struct audit_report){.verdict = &verdict}, root, &(string_vec){},
	            clock_now() + 2 * SECOND);
	vec_foreach(finding, &verdict.findings) {
		assert(*finding->summary && *finding->fix && !*finding->unblock && finding->chain.count);
		vec_foreach(link, &finding->chain)
			assert(*link->why && link->line >= 0 &&
			       (!link->file || text_after(link->file, root)));
	}
}
