/* The finding for a program that can still initialise ptmalloc twice. */
#include "audit/rules/findings.h"
#include "base/text.h"

void audit_report_malloc(struct audit_report *report, const struct malloc_exposure *exposure)
{
	struct arena *arena = &report->verdict->arena;
	const char *program = path_name(exposure->process.exe), *unit = exposure->process.unit;
	struct chain_node flag = {NODE_LOCK, .name = "ptmalloc's initialisation",
	                          .pid = exposure->process.pid};
	struct finding *kept, finding = {.kind = KIND_MALLOC_INIT_RACE, .unit = unit, .ends = ENDS_NEVER};

	finding.summary = arena_printf(
		arena,
		"%s can initialise ptmalloc twice and so leak fork's locks: it allocates through "
		"%s, ptmalloc of glibc %s is still uninitialised, and it can call %s",
		program, path_name(exposure->allocator), exposure->libc_version, exposure->function);
	finding.fix = arena_printf(
		arena,
		"call malloc_trim(0) once at the top of main in %s, before any thread starts; or run "
		"it on glibc 2.34 or later",
		program);
	vec_push(
		arena, &finding.chain,
		(struct link){exposure->process, flag,
	                      arena_printf(arena,
	                                   "imports %s, whose first call initialises ptmalloc without a lock",
	                                   exposure->function),
	                      .file = exposure->importer});
	vec_push(arena, &finding.notes,
	         "it takes two threads making that first call at once, and a fork meanwhile");
	kept = audit_report_add(report, &finding, program)
	               ?: &report->verdict->findings.items[report->verdict->findings.count - 1];
	vec_push(arena, &kept->pids, exposure->process.pid);
	if (unit && !strings_contain(&kept->units, unit))
		vec_push(arena, &kept->units, unit);
}
