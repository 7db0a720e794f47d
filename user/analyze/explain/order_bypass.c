#include "analyze/explain/order_bypass.h"

#include "analyze/graph/describe.h"
#include "base/text.h"

enum {
	MOST_BYPASSED = 8,
	MOST_NAMED = 6
};

#define OPTIONS "--no-block --job-mode=ignore-dependencies"

/* The running job of the same cycle that this job directly waits for, or NULL. */
static const struct node *running_blocker(const struct node *node)
{
	vec_foreach(edge, &node->edges)
		if (node->job && !node->job->running && edge->to->job && edge->to->job->running &&
		    edge->to->solved.root == node->solved.root)
			return edge->to;
	return NULL;
}

/* A start job that would fail, and leave its unit down, if the running job that it waits for failed. */
static const struct node *find_dependant(struct analysis *analysis, const struct finding_builder *builder)
{
	vec_foreach(item, &builder->core) {
		const struct node *node = *item, *blocker = running_blocker(node);
		const struct unit *unit = blocker && text_is(node->job->type, "start")
		                                  ? analysis_unit(analysis, node->manager, node->unit)
		                                  : NULL;

		if (unit && strings_contain(&unit->requires, blocker->unit))
			return node;
	}
	return NULL;
}

static bool can_be_asked(struct analysis *analysis, const struct node *node)
{
	const struct unit *unit = analysis_unit(analysis, node->manager, node->unit);
	const char *type = node->job->type;

	return unit && node->job->blockers.count && text_in(type, "start", "stop", "restart", "reload") &&
	       !(unit->refuses_manual_start && text_in(type, "start", "restart")) &&
	       !(unit->refuses_manual_stop && job_goes_down(node->job));
}

/* Those right behind a running job are enough, and the rest then follow in their order. But a target that is
 * reached early lets all that come after it start, so in its place only the wanted job goes ahead. */
static node_vec choose_jobs(struct analysis *analysis, const struct finding_builder *builder,
                            const struct node *wanted)
{
	node_vec jobs = {};
	bool is_fit = true;

	vec_foreach(node, &builder->lead->solved.root->nodes)
		if (running_blocker(*node)) {
			is_fit = is_fit && jobs.count < MOST_BYPASSED &&
			         !text_ends((*node)->unit, ".target") && can_be_asked(analysis, *node);
			vec_push(analysis->arena, &jobs, *node);
		}
	if (jobs.count && is_fit)
		return jobs;
	jobs.count = 0;
	if (wanted->job && !wanted->job->running && can_be_asked(analysis, wanted))
		vec_push(analysis->arena, &jobs, (struct node *)wanted);
	return jobs;
}

/* A client of a socket needs an answer too, and one that waits for a server to end would wait on. */
static bool job_is_all_it_needs(struct analysis *analysis, const struct node *caller,
                                const struct node *wanted)
{
	const struct unit *unit = analysis_unit(analysis, wanted->manager, wanted->unit);

	return caller->role == ROLE_SYSTEMD_CLIENT && unit &&
	       (!strings_contain(&caller->process->client.units, wanted->unit) || unit->transient ||
	        text_is(unit->type, "oneshot"));
}

static const char *list_names(struct arena *arena, string_vec names)
{
	size_t all;

	vec_sort_unique(&names, compare_strings);
	all = names.count;
	names.count = MIN(all, MOST_NAMED);
	return arena_printf(arena, "%s%s", text_join(arena, &names, ", "),
	                    all > MOST_NAMED ? arena_printf(arena, " and %zu more", all - MOST_NAMED) : "");
}

void order_bypass_offer(struct analysis *analysis, struct finding_builder *builder, const struct node *caller,
                        const struct node *wanted)
{
	const struct node *dependant = find_dependant(analysis, builder);
	string_vec commands = {}, names = {}, skipped = {};
	struct finding *finding = &builder->finding;
	struct arena *arena = analysis->arena;
	node_vec jobs = {};

	if (analysis_has_revision(analysis, REVISION_UNITS) && job_is_all_it_needs(analysis, caller, wanted))
		jobs = choose_jobs(analysis, builder, wanted);
	if (!jobs.count && dependant && can_be_asked(analysis, dependant))
		vec_push(arena, &jobs, (struct node *)dependant);
	if (!jobs.count)
		return;
	vec_foreach(node, &jobs) {
		vec_push(arena, &commands,
		         manager_unit_command(arena, (*node)->manager,
		                              arena_printf(arena, "%s " OPTIONS, (*node)->job->type),
		                              (*node)->unit));
		vec_push(arena, &names, (*node)->unit);
		vec_foreach(edge, &(*node)->edges)
			if (edge->to->job)
				vec_push(arena, &skipped, edge->to->unit);
	}
	vec_push(arena, &finding->notes,
	         arena_printf(arena,
	                      "If that order must hold, `%s` ends this too, but makes the call fail%s.",
	                      finding->unblock,
	                      dependant ? arena_printf(arena, ", which can fail a unit that %s requires",
	                                               dependant->unit)
	                                : ""));
	finding->unblock = text_join(arena, &commands, "; ");
	finding->unblock_effect = arena_printf(
		arena, "%s goes ahead and skips its wait for %s, so the call succeeds and nothing is killed",
		list_names(arena, names), list_names(arena, skipped));
}
