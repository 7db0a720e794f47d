/* `job-cycle`: a systemd job waits, through other jobs and processes, for itself. */
#include "analyze/explain/job_finding.h"
#include "analyze/explain/order_bypass.h"
#include "analyze/graph/describe.h"
#include "analyze/waits/udev_wait.h"
#include "base/text.h"

enum {
	MOST_WRAPPERS = 16
};

/* The parts that a cycle's members play. */
struct cycle_roles {
	const struct node *caller; /* a thread that waits for systemd */
	const struct node *wanted; /* the job or unit that the caller waits for */
	/* The last job or unit in the cycle that belongs to another unit, or NULL. */
	const struct node *holder;
	bool has_file_lock;
};

/* Whether it is a client of systemd, or of a service that systemd has yet to start for it. */
static bool asks_systemd(const struct node *node)
{
	vec_foreach(edge, &node->edges)
		if (edge->to->type == NODE_SOCKET && edge->to->edges.count &&
		    edge->to->edges.items[0].to->job)
			return true;
	return node->role == ROLE_SYSTEMD_CLIENT;
}

static struct cycle_roles roles_from(const node_vec *cycle, size_t caller)
{
	struct cycle_roles roles = {.caller = cycle->items[caller]};

	for (size_t i = 1; i < cycle->count; i++) {
		const struct node *node = cycle->items[(caller + i) % cycle->count];

		roles.has_file_lock |= node->type == NODE_FILE_LOCK;
		if (node->unit &&
		    (!roles.wanted || (!roles.wanted->job && text_is(node->unit, roles.wanted->unit))))
			roles.wanted = node;
		else if (node->unit && !text_is(node->unit, roles.wanted->unit))
			roles.holder = node;
	}
	return roles;
}

/* If the cycle has several calls to systemd, blame the one that waits for a job that cannot
 * even start running. */
static struct cycle_roles roles_of(const struct finding_builder *builder)
{
	struct cycle_roles roles = {};

	for (size_t i = 0; i < builder->core.count; i++)
		if (asks_systemd(builder->core.items[i]) &&
		    (!roles.wanted || !roles.wanted->job || roles.wanted->job->running))
			roles = roles_from(&builder->core, i);
	return roles;
}

/* The kernel names a process after its script, and passes the script's path to the interpreter. */
static const char *script_of(struct analysis *analysis, const struct process *process)
{
	const char *word = analysis_has_identity(analysis, process) ? process->identity.command : NULL;

	for (int i = 0; i < 2 && word && (word = strchr(word, ' ')); i++) {
		const char *path = arena_strndup(analysis->arena, word + 1, strcspn(word + 1, " "));

		if (strncmp(path_name(path), process->name, sizeof(process->name) - 1) == 0 ||
		    text_ends(path, ".sh") || text_ends(path, ".py"))
			return path;
		word++;
	}
	return NULL;
}

/* Where the call to systemd is written: in the nearest script among the caller and its ancestors, or else in
 * the caller's unit. */
static const char *place_of_call(struct analysis *analysis, const struct cycle_roles *roles)
{
	const struct process *process = roles->caller->process;
	const char *unit = describe_process(analysis, process).unit;

	for (int i = 0; i < MOST_WRAPPERS && process && process->pid != roles->wanted->manager->pid; i++) {
		const char *script = script_of(analysis, process);

		if (script)
			return script;
		unit = describe_process(analysis, process).unit ?: unit;
		process = analysis_process(analysis, process->parent);
	}
	return text_ends(unit, ".scope") || !unit ? "the command that asked" : unit;
}

static const char *cycle_fix(struct analysis *analysis, const struct finding_builder *builder,
                             const struct cycle_roles *roles)
{
	const char *place = place_of_call(analysis, roles), *wanted = roles->wanted->unit;
	const char *program = process_program(roles->caller->process), *change;
	struct arena *arena = analysis->arena;

	if (roles->caller->role != ROLE_SYSTEMD_CLIENT)
		change = arena_printf(arena,
		                      "in %s, do not wait for an answer from %s before that can start, or "
		                      "drop the order between them",
		                      place, wanted);
	else if (text_in(program, "systemctl", "systemd-run"))
		change = arena_printf(arena, "call %s with --no-block in %s", program, place);
	else
		change = arena_printf(
			arena,
			"in %s, queue the job of %s without waiting for it, as systemctl --no-block does",
			place, wanted);
	return arena_printf(arena, "%s%s%s", change,
	                    roles->has_file_lock ? ", or release the lock before the call" : "",
	                    job_timeout_advice(analysis, builder));
}

static void kill_callers(struct analysis *analysis, struct finding_builder *builder,
                         const struct cycle_roles *roles)
{
	struct arena *arena = analysis->arena;
	struct finding *finding = &builder->finding;
	const struct job *job = roles->wanted->job;
	string_vec pids = {};
	bool stubborn = false;

	/* If the callers form a single cycle, killing one of them is enough. Callers on parallel paths
	 * must all be killed. */
	vec_foreach(item, &builder->roots.items[0]->nodes) {
		const struct node *node = *item;
		bool in_turn = false;

		vec_foreach(member, &builder->core)
			in_turn |= *member == node && node != roles->caller;
		if (!asks_systemd(node) ||
		    (in_turn && builder->core.count == builder->roots.items[0]->nodes.count))
			continue;
		vec_push(arena, &pids, arena_printf(arena, "%d", node->process->pid));
		stubborn |= process_survives_sigterm(analysis, node->process);
	}
	vec_sort_unique(&pids, compare_strings);
	finding->unblock =
		arena_printf(arena, "kill %s%s", stubborn ? "-KILL " : "", text_join(arena, &pids, " "));
	finding->unblock_effect = "the call fails, and the jobs go on";
	if (job && !job->running && text_is(job->type, "start"))
		finding->unblock_effect = arena_printf(
			arena, "the call fails, and %s then starts; cancelling job %d would leave it down",
			roles->wanted->unit, job->id);
}

static const char *describe_job_state(struct arena *arena, const struct job *job)
{
	if (!job)
		return "cannot end";
	if (job->running)
		return arena_printf(arena, "cannot finish its %s", job->type);
	return text_is(job->type, "start") ? "is down and cannot start"
	                                   : arena_printf(arena, "cannot %s", job->type);
}

static const char *cycle_summary(struct analysis *analysis, const struct cycle_roles *roles)
{
	const struct node *wanted = roles->wanted;
	struct chain_node caller = describe_process(analysis, roles->caller->process);
	const char *other = roles->holder ? roles->holder->unit : roles->has_file_lock ? caller.name : NULL;

	return arena_printf(analysis->arena, "%s %s, as %s", wanted->unit,
	                    describe_job_state(analysis->arena, wanted->job),
	                    other ? arena_printf(analysis->arena, "it and %s wait for each other", other)
	                          : "it waits for itself");
}

static void advise_on_ordering(struct arena *arena, struct finding_builder *builder)
{
	struct finding *finding = &builder->finding;
	const struct node *lead = builder->lead;

	finding->unit = lead->unit;
	finding->summary =
		arena_printf(arena, "the jobs of %s and others are ordered in a cycle", lead->unit);
	finding->unblock =
		manager_command(arena, lead->manager, arena_printf(arena, "cancel %d", lead->job->id));
	finding->unblock_effect = "drops that one job, which has to be asked for again";
	finding->fix = "remove one of the After= or Before= lines of the cycle";
}

/* If the call comes from a rule of udev, that is where to change it. */
static void name_udev_worker(struct analysis *analysis, struct finding_builder *builder,
                             const struct cycle_roles *roles)
{
	struct finding *finding = &builder->finding;
	struct arena *arena = analysis->arena;

	vec_foreach(node, &builder->core) {
		const struct process *program =
			(*node)->role == ROLE_UDEV ? udev_worker_program(analysis, (*node)->process) : NULL;

		if (!program)
			continue;
		finding->summary = arena_printf(arena, "%s, through udev worker %d", finding->summary,
		                                (*node)->process->pid);
		if (analysis_has_udev_task(analysis, program) && program->udev.action)
			vec_push(arena, &finding->notes,
			         arena_printf(arena,
			                      "udev worker %d handles the \"%s\" event of %s. Later events "
			                      "of that device wait too, until udev kills the worker: by "
			                      "default after 3 minutes.",
			                      (*node)->process->pid, program->udev.action,
			                      program->udev.device));
		finding->fix =
			arena_printf(arena,
		                     "in the udev rule that runs %s, do not wait for %s: use systemctl "
		                     "--no-block, or TAG+=\"systemd\" and ENV{SYSTEMD_WANTS}",
		                     process_title(analysis, program), roles->wanted->unit);
		return;
	}
}

static void advise(struct analysis *analysis, struct finding_builder *builder)
{
	struct finding *finding = &builder->finding;
	struct cycle_roles roles = roles_of(builder);

	if (!roles.wanted) {
		advise_on_ordering(analysis->arena, builder);
		return;
	}
	finding->unit = roles.wanted->unit;
	finding->summary = cycle_summary(analysis, &roles);
	finding->fix = cycle_fix(analysis, builder, &roles);
	name_udev_worker(analysis, builder, &roles);
	kill_callers(analysis, builder, &roles);
	order_bypass_offer(analysis, builder, roles.caller, roles.wanted);
}

static const char *explain(struct analysis *analysis, struct finding_builder *builder)
{
	advise(analysis, builder);
	return job_finding_finish(analysis, builder);
}

const struct finding_class job_cycle_class = {explain, hang_has_recovered};
