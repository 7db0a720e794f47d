#include "model/manager.h"

#include "base/text.h"
#include "model/need.h"

struct job *manager_find_job(const struct manager *manager, int id)
{
	if (!manager->jobs.count)
		return NULL;
	return bsearch(&id, manager->jobs.items, manager->jobs.count, sizeof(struct job), compare_ints);
}

struct job *manager_find_unit_job(const struct manager *manager, const char *unit)
{
	vec_foreach(job, &manager->jobs)
		if (text_is(job->unit, unit) && !text_is(job->type, "nop"))
			return job;
	return NULL;
}

bool job_goes_down(const struct job *job)
{
	return text_in(job->type, "stop", "restart");
}

struct unit *manager_find_unit(const struct manager *manager, const char *name)
{
	size_t number = (size_t)table_get_string(&manager->unit_numbers, name);

	return number ? &manager->units.items[number - 1] : NULL;
}

struct unit *manager_add_unit(struct manager *manager, const char *name)
{
	struct unit *unit = manager_find_unit(manager, name);

	if (unit)
		return unit;
	unit = vec_push(&manager->arena, &manager->units,
	                (struct unit){.name = arena_strdup(&manager->arena, name)});
	table_set_string(&manager->arena, &manager->unit_numbers, name, (void *)manager->units.count);
	return unit;
}

void manager_index_units(struct manager *manager)
{
	for (size_t i = 0; i < manager->units.count; i++)
		table_set_string(&manager->arena, &manager->unit_numbers, manager->units.items[i].name,
		                 (void *)(i + 1));
}

struct gap manager_gap(struct arena *arena, const struct manager *manager)
{
	struct gap gap = {
		GAP_SYSTEMD,
		manager->is_user ? arena_printf(arena, "systemd of user %d", manager->uid) : "systemd",
		arena_printf(arena, "it does not answer (%s), so its jobs and units cannot be seen",
	                     strerror(manager->last_error)),
		"see whether it is reloading or stuck: `hangsnoop check --pid 1`, `journalctl _PID=1`",
		.blind = true};

	if (manager->is_user)
		gap.remedy = arena_printf(
			arena, "see whether it is stopped or stuck: `hangsnoop why user@%d.service`",
			manager->uid);
	switch (manager->last_error) {
	case EXDEV:
		gap.detail = "it runs outside this PID namespace, so its units' processes cannot be seen";
		gap.remedy = "run it on the host, or with --pid=host or hostPID: true";
		break;
	case EACCES:
	case EPERM:
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		gap.remedy = gap_remedy(manager->last_error);
	}
	return gap;
}

const struct ordering *unit_find_ordering(const struct unit *unit, const char *other)
{
	vec_foreach(ordering, &unit->orderings)
		if (text_is(ordering->other, other))
			return ordering;
	return NULL;
}

void unit_forget(struct unit *unit)
{
	arena_free(&unit->arena);
	*unit = (struct unit){.name = unit->name,
	                      .earlier_start = unit->main_started ?: unit->earlier_start,
	                      .earlier_restarts =
	                              unit->main_started ? unit->restarts : unit->earlier_restarts};
}

void manager_forget_jobs(struct manager *manager)
{
	arena_free(&manager->jobs_arena);
	fact_forget(manager, NEED_JOBS);
}

static void manager_forget_survey(struct manager *manager)
{
	arena_free(&manager->survey_arena);
	fact_forget(manager, NEED_SURVEY);
}

void manager_forget_answers(struct manager *manager)
{
	manager_forget_jobs(manager);
	manager_forget_survey(manager);
	vec_foreach(unit, &manager->units)
		unit_forget(unit);
	manager->last_error = 0;
}

void manager_forget(struct manager *manager)
{
	manager_forget_answers(manager);
	arena_free(&manager->drops.arena);
	arena_free(&manager->arena);
	*manager = (struct manager){.pid = manager->pid, .uid = manager->uid, .is_user = manager->is_user};
}

int user_of_unit(const char *unit)
{
	const char *number = text_after(unit, "user@");
	char *rest;
	long uid = number ? strtol(number, &rest, 10) : -1;

	return uid >= 0 && uid <= INT32_MAX && rest != number && text_is(rest, ".service") ? (int)uid : -1;
}

const char *transient_unit_number(const char *unit)
{
	return text_after(unit, "run-u") ?: text_after(unit, "run-r") ?: text_after(unit, "run-p");
}
