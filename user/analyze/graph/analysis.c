#include "analyze/graph/analysis.h"

#include "analyze/graph/solve.h"

enum {
	MOST_EDGES = 1000000
};

struct kernel_process {
	struct process process;
	struct process_info info;
};

struct expansion {
	struct node *node;
	expander expand;
};

/* /proc names the tracer's thread, which is nearly always its first. */
static const struct process *find_tracer(const struct snapshot *snapshot, int tid)
{
	const struct process *tracer = snapshot_find_process(snapshot, tid);

	for (size_t i = 0; !tracer && i < snapshot->processes.count; i++)
		if (process_find_thread(&snapshot->processes.items[i], tid))
			tracer = &snapshot->processes.items[i];
	return tracer;
}

static void index_tracers(struct analysis *analysis, const struct process *process)
{
	int last = 0;

	vec_foreach(thread, &process->threads) {
		const struct process *tracer = thread->tracer && thread->tracer != last
		                                       ? find_tracer(analysis->snapshot, thread->tracer)
		                                       : NULL;

		if (tracer)
			vec_push(analysis->arena, &analysis_process_info(analysis, tracer)->tracees, process);
		last = thread->tracer ?: last;
	}
}

static void index_children(struct analysis *analysis)
{
	analysis->process_infos =
		arena_array(analysis->arena, struct process_info, analysis->snapshot->processes.count);
	vec_foreach(process, &analysis->snapshot->processes) {
		const struct process *parent = snapshot_find_process(analysis->snapshot, process->parent);

		/* If the parent is younger than the child, its pid was reused during the look. */
		if (parent && parent != process && parent->start <= process->start)
			vec_push(analysis->arena, &analysis_process_info(analysis, parent)->children,
			         process);
		index_tracers(analysis, process);
	}
}

struct analysis analysis_begin(const struct snapshot *snapshot, struct conclusion *conclusion)
{
	struct analysis analysis = {snapshot, conclusion, &conclusion->verdict.arena,
	                            .now = snapshot->origin.now};

	*conclusion = (struct conclusion){.verdict = {.origin = snapshot->origin,
	                                              .asked = snapshot->asked,
	                                              .processes = snapshot->processes_in_scope,
	                                              .threads = snapshot->threads_in_scope}};
	vec_foreach(gap, &snapshot->gaps)
		analysis_gap(&analysis, *gap);
	index_children(&analysis);
	return analysis;
}

struct node *analysis_find_node(const struct analysis *analysis, enum node_type type, const uint64_t key[3])
{
	const uint64_t typed_key[] = {type, key[0], key[1], key[2]};

	return table_get(&analysis->nodes_by_key, typed_key, sizeof(typed_key));
}

struct node *analysis_node(struct analysis *analysis, const uint64_t key[3], const struct node *template,
                           expander expand)
{
	const uint64_t typed_key[] = {template->type, key[0], key[1], key[2]};
	struct node *node = analysis_find_node(analysis, template->type, key);

	if (node)
		return node;
	node = arena_copy(analysis->arena, template, sizeof(*template));
	table_set(analysis->arena, &analysis->nodes_by_key, typed_key, sizeof(typed_key), node);
	vec_push(analysis->arena, &analysis->nodes, node);
	vec_push(analysis->arena, &analysis->expansions, (struct expansion){node, expand});
	if (node->process)
		analysis_consult(analysis, node->process);
	return node;
}

bool analysis_is_cut_short(const struct analysis *analysis)
{
	return analysis->edges > MOST_EDGES;
}

void analysis_expand(struct analysis *analysis)
{
	while (analysis->expansions.count) {
		struct expansion next = analysis->expansions.items[--analysis->expansions.count];

		if (analysis_is_cut_short(analysis)) {
			node_can_move(next.node, MOVE_GRAPH_LIMIT);
			continue;
		}
		next.expand(analysis, next.node);
		analysis->edges += next.node->edges.count;
	}
	if (analysis_is_cut_short(analysis))
		analysis_gap(analysis,
		             (struct gap){GAP_LIMIT, "the wait graph",
		                          arena_printf(analysis->arena,
		                                       "only its first %d waits are followed", MOST_EDGES),
		                          "narrow the scope with --pid or --unit", .blind = true});
}

void analysis_solve(struct analysis *analysis)
{
	analysis_expand(analysis);
	solve(analysis->arena, &analysis->nodes);
}

void analysis_edge(struct analysis *analysis, struct node *from, struct node *to, const char *why)
{
	vec_push(analysis->arena, &from->edges, (struct edge){to, why, false});
}

struct cause *analysis_make_cause(struct analysis *analysis, struct node *node, enum finding_kind kind)
{
	node->cause = arena_new(analysis->arena, struct cause);
	node->cause->kind = kind;
	return node->cause;
}

void analysis_gap(struct analysis *analysis, struct gap gap)
{
	gap_add(analysis->arena, &analysis->conclusion->verdict.gaps, gap);
}

static void add_process_gap(struct analysis *analysis, const struct process *process, enum need_kind kind,
                            int error)
{
	bool blocked = error == ETIMEDOUT || error == EHOSTDOWN;

	if (analysis->snapshot->expects_refusals && !process->in_scope &&
	    (error == EACCES || error == EPERM)) {
		analysis_gap(analysis,
		             (struct gap){GAP_PRIVILEGES, "other users' processes",
		                          "they cannot be read, so one of them could hold a pipe or lock too",
		                          .blind = false});
		return;
	}
	analysis_gap(
		analysis,
		(struct gap){
			GAP_PROCESS,
			arena_printf(analysis->arena, "pid %d (%s)", process->pid, process->name),
			blocked ? "reading it blocks, as behind its memory-map lock or a dead file server"
				: arena_printf(analysis->arena, "it cannot be read: %s", strerror(error)),
			blocked ? arena_printf(analysis->arena,
	                                       "see where its threads are: cat /proc/%d/task/*/stack",
	                                       process->pid)
				: gap_remedy(error),
			.pid = process->pid, .blind = !need_has(kind, DETAIL_ONLY)});
}

void analysis_need(struct analysis *analysis, struct need need)
{
	if (need_has(need.kind, OF_KERNEL) || !table_get_number(&analysis->kernel_threads, need.pid))
		vec_push(analysis->arena, &analysis->conclusion->needs, need);
}

bool analysis_has(struct analysis *analysis, struct fact fact, struct need need)
{
	if (fact.state == FACT_UNASKED)
		analysis_need(analysis, need);
	else if (fact.state == FACT_FAILED && need_is_of_manager(&need))
		analysis_gap(analysis,
		             manager_gap(analysis->arena,
		                         need.kind == NEED_USER_MANAGER
		                                 ? snapshot_user_manager(analysis->snapshot, (int)need.which)
		                                 : snapshot_find_manager(analysis->snapshot, need.pid)));
	else if (fact.state == FACT_FAILED && analysis_process(analysis, need.pid))
		add_process_gap(analysis, analysis_process(analysis, need.pid), need.kind, fact.error);
	return fact.state == FACT_KNOWN;
}

bool analysis_has_identity(struct analysis *analysis, const struct process *process)
{
	return analysis_has(analysis, process->identity.fact,
	                    (struct need){NEED_IDENTITY, .pid = process->pid});
}

bool analysis_has_libc(struct analysis *analysis, const struct process *process)
{
	return analysis_has(analysis, process->libc.fact, (struct need){NEED_LIBC, .pid = process->pid});
}

bool analysis_has_signals(struct analysis *analysis, const struct process *process)
{
	return analysis_has(analysis, process->signals.fact,
	                    (struct need){NEED_SIGNALS, .pid = process->pid});
}

bool analysis_has_stack(struct analysis *analysis, const struct process *process, const struct thread *thread)
{
	return analysis_has(analysis, thread->stack_fact,
	                    (struct need){NEED_STACK, process->pid, .tid = thread->tid});
}

bool analysis_has_awaited(struct analysis *analysis, const struct process *process,
                          const struct thread *thread)
{
	return analysis_has(analysis, thread->awaited_fact,
	                    (struct need){NEED_AWAITED, process->pid, .tid = thread->tid});
}

bool analysis_has_jobs(struct analysis *analysis, const struct manager *manager)
{
	return analysis_has(analysis, manager->jobs_fact, (struct need){NEED_JOBS, .pid = manager->pid});
}

const struct unit *analysis_unit(struct analysis *analysis, const struct manager *manager, const char *name)
{
	const struct unit *unit = manager_find_unit(manager, name);

	return name && analysis_has(analysis, unit ? unit->fact : (struct fact){},
	                            (struct need){NEED_UNIT, manager->pid, .unit = name})
	               ? unit
	               : NULL;
}

bool analysis_has_revision(const struct analysis *analysis, int revision)
{
	return analysis->snapshot->revision >= revision;
}

struct process_info *analysis_process_info(const struct analysis *analysis, const struct process *process)
{
	if (process->is_kernel_thread)
		return &((struct kernel_process *)process)->info;
	return &analysis->process_infos[process - analysis->snapshot->processes.items];
}

struct process_info *analysis_consult(struct analysis *analysis, const struct process *process)
{
	struct process_info *info = analysis_process_info(analysis, process);

	if (!info->consulted)
		vec_push(analysis->arena, &analysis->conclusion->consulted, process->pid);
	info->consulted = true;
	return info;
}

const struct process *analysis_process(struct analysis *analysis, int pid)
{
	const struct process *process = snapshot_find_process(analysis->snapshot, pid);

	if (process)
		analysis_consult(analysis, process);
	return process;
}

const struct process *analysis_kernel_thread(struct analysis *analysis, int tid)
{
	struct thread *thread = snapshot_find_kernel_thread(analysis->snapshot, tid);
	struct kernel_process *made = table_get_number(&analysis->kernel_threads, tid);

	if (made || !thread)
		return made ? &made->process : NULL;
	made = arena_new(analysis->arena, struct kernel_process);
	made->process = (struct process){tid, .start = thread->start, .is_kernel_thread = true,
	                                 .threads = {thread, 1, 1}};
	memcpy(made->process.name, thread->name, sizeof(made->process.name));
	table_set_number(analysis->arena, &analysis->kernel_threads, tid, made);
	return &made->process;
}

nsec_t analysis_started(const struct analysis *analysis, const struct process *process)
{
	return process->start - analysis->snapshot->suspended;
}

bool analysis_is_old_enough(struct analysis *analysis, nsec_t since)
{
	nsec_t at = since + analysis->snapshot->min_age;

	if (at > analysis->now)
		analysis->conclusion->old_enough_at = MAX(analysis->conclusion->old_enough_at, at);
	return at <= analysis->now;
}
